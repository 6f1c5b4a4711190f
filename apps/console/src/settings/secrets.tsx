import type { signingSecretsObject } from '@sendwell/core/projects/schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable } from '../ui/fields.tsx';
import { Card, DropsSecret } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';

type Secrets = Shape<typeof signingSecretsObject>;

const SECRETS = { webhook: 'Signs requests and callbacks', assertion: 'Signs the assertions of jobs' };
type Name = keyof typeof SECRETS;

const pairOf = (secrets: Secrets, name: Name) => (name === 'webhook' ? secrets : secrets.assertion);

function Shown({ name, secrets }: { name: Name; secrets: Secrets }) {
  const { current, previous } = pairOf(secrets, name);
  return (
    <Dialog title={`The ${name} secret`}>
      <Copyable label="Current secret" value={current} />
      {previous && (
        <>
          <p>The previous one still signs too, for 24 hours from the rotation.</p>
          <Copyable label="Previous secret" value={previous} />
        </>
      )}
    </Dialog>
  );
}

function Rotate({ name }: { name: Name }) {
  const { scoped } = useApp();
  const path = scoped('/signing-secrets/rotate');
  const reading = useRead<Secrets>(scoped('/signing-secrets'), { everyMs: 0 });
  return (
    <Dialog
      title={`Rotate the ${name} secret?`}
      confirm="Rotate"
      danger
      disabled={!reading.data}
      submit={async () => <Shown name={name} secrets={await call('POST', path, { body: { secret: name } })} />}
    >
      <p>The current secret goes on signing for 24 hours. Give your receivers the new one before then.</p>
      <Loaded reading={reading}>{(secrets) => pairOf(secrets, name).previous && <DropsSecret />}</Loaded>
    </Dialog>
  );
}

export function SigningSecrets() {
  const { scoped, showDialog } = useApp();
  const show = async (name: Name) =>
    showDialog(<Shown name={name} secrets={await call('GET', scoped('/signing-secrets'))} />);
  return (
    <Card title="Signing secrets">
      {(Object.keys(SECRETS) as Name[]).map((name) => (
        <div key={name} class="card-row" role="group" aria-label={`The ${name} secret`}>
          <span>{SECRETS[name]}</span>
          <div class="actions">
            <ActionButton action={() => show(name)}>Show</ActionButton>
            <DialogButton dialog={<Rotate name={name} />}>Rotate…</DialogButton>
          </div>
        </div>
      ))}
    </Card>
  );
}
