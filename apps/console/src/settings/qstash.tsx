import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable, Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { Card, Notice } from '../ui/layout.tsx';

type Keys = { current: string; next: string };

const Variable = ({ name, value }: { name: string; value: string }) => (
  <div class="field">
    <code>{name}</code>
    <Copyable label={name} value={value} />
  </div>
);

const ShownKeys = ({ current, next }: Keys) => (
  <Dialog title="QStash signing keys">
    <Variable name="QSTASH_CURRENT_SIGNING_KEY" value={current} />
    <Variable name="QSTASH_NEXT_SIGNING_KEY" value={next} />
  </Dialog>
);

function Rotate() {
  const path = useApp().scoped('/qstash/keys/rotate');
  const submit = async () => <ShownKeys {...await call<Keys>('POST', path)} />;
  return (
    <Dialog title="Rotate the QStash signing keys?" confirm="Rotate" danger submit={submit}>
      <p>
        The next key signs from now on, and a new one follows it. Receivers that hold both old keys go on verifying.
      </p>
      <Notice tone="warn" title="Every receiver must have the present pair">
        One that has not been given it since the last rotation will refuse what it is sent.
      </Notice>
    </Dialog>
  );
}

function GetToken() {
  const path = useApp().scoped('/qstash/token');
  async function submit({ values: body }: FormContent) {
    const { token } = await call<{ token: string }>('POST', path, { body });
    return (
      <Dialog title="Copy the QStash token">
        <p>It holds the API key, so keep it as secret. It stops working when that key is revoked.</p>
        <Variable name="QSTASH_TOKEN" value={token} />
      </Dialog>
    );
  }
  return (
    <Dialog title="Get a QStash token" confirm="Get the token" submit={submit}>
      <p>A token is an API key in Upstash's format. A plain key works too, except for the webhooks of workflows.</p>
      <Field
        name="api_key"
        label="API key"
        hint="Paste one of this project's. Only their hashes are kept."
        isSecret
        required
      />
    </Dialog>
  );
}

export function QstashCard() {
  const { scoped, href, showDialog, can } = useApp();
  const show = async () => showDialog(<ShownKeys {...await call<Keys>('GET', scoped('/qstash/keys'))} />);
  if (!can('manage') && !can('send')) return null;
  return (
    <Card
      title="QStash"
      aside={
        <span>
          <a href={href('/runs')}>Workflow runs</a> · <a href={href('/qstash-groups')}>URL groups</a>
        </span>
      }
    >
      {can('manage') && (
        <div class="card-row" role="group" aria-label="The QStash signing keys">
          <span>The keys that sign messages and workflow steps</span>
          <div class="actions">
            <ActionButton action={show}>Show</ActionButton>
            <DialogButton dialog={<Rotate />}>Rotate…</DialogButton>
          </div>
        </div>
      )}
      {can('send') && (
        <div class="card-row">
          <span>The token for Upstash's SDKs</span>
          <DialogButton scope="send" dialog={<GetToken />}>
            Get a token…
          </DialogButton>
        </div>
      )}
    </Card>
  );
}
