import { useState } from 'preact/hooks';
import { useApp } from '../app/context.ts';
import { useCounted } from '../app/use-counted.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { readForm } from '../ui/form.ts';
import { plural } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';

type Props = { endpointId?: string };

const deliveries = (total: number) => plural(total, 'delivery');

/** The start of yesterday in the reader's zone, as a field of type datetime-local takes it. */
function startOfYesterday(): string {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - 1)).toISOString().slice(0, 16);
}

function Resend({ endpointId: endpoint_id }: Props) {
  const path = useApp().scoped('/requests/replay');
  const [initial] = useState(startOfYesterday);
  const [since, setSince] = useState<string | undefined>(new Date(initial).toISOString());
  const { reading, matches, run } = useCounted(path, since ? { since, endpoint_id } : undefined);
  return (
    <Dialog
      title="Resend failures"
      confirm={matches ? `Resend ${deliveries(matches)}` : 'Resend'}
      disabled={!matches}
      onInput={(form) => setSince(readForm<{ since?: string }>(form).values.since)}
      submit={async () => `Resent ${deliveries((await run()).count)}`}
    >
      <Field name="since" label="Those that failed since" format="time" initial={initial} required />
      {since && (
        <Loaded reading={reading}>
          {(found) => (
            <p>
              <strong>{deliveries(found.count)}</strong> will be sent again, oldest first. Those that were already
              resent, and those to disabled endpoints, are left out.
            </p>
          )}
        </Loaded>
      )}
    </Dialog>
  );
}

export const ResendButton = (props: Props) => (
  <DialogButton dialog={<Resend {...props} />}>Resend failures…</DialogButton>
);
