import { mayRedirectReplay } from '@sendwell/core/projects/scopes';
import type { RequestDetail } from '@sendwell/core/requests/objects';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useSession } from '../shell/session.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, HeadersField } from '../ui/fields.tsx';
import { plural } from '../ui/format.ts';
import { Notice } from '../ui/layout.tsx';

type Props = { request: RequestDetail };

function Replay({ request }: Props) {
  const { scopes } = useSession();
  const { scoped, go, href, report } = useApp();
  return (
    <Dialog
      title="Replay this request"
      confirm="Replay"
      submit={async ({ changes: body }) => {
        const { id } = await call<{ id: string }>('POST', scoped(`/requests/${request.id}/replay`), {
          body,
        });
        report('Replayed. This is the new request');
        go(href(`/requests/${id}`));
      }}
    >
      <p>Sends the same body now, as a new request with a new webhook-id.</p>
      {request.replays.length > 0 && (
        <Notice tone="warn" title={`It has been replayed ${plural(request.replays.length, 'time')} already`}>
          The receiver cannot tell a replay from a new request.
        </Notice>
      )}
      {mayRedirectReplay(scopes) && (
        <Field
          name="url"
          label="URL"
          initial={request.url}
          hint="Another origin is not sent the stored headers."
          required
        />
      )}
      <HeadersField label="Replace headers" />
    </Dialog>
  );
}

function Move({ request }: Props) {
  const { scoped, report } = useApp();
  return (
    <Dialog<{ when?: string }>
      title="Move this request"
      confirm="Move"
      submit={async ({ values: { when = '0' } }) => {
        await call('PATCH', scoped(`/requests/${request.id}`), {
          body: /^\d{4}-/.test(when) ? { scheduled_at: when } : { delay: when },
        });
        report('Moved');
      }}
    >
      <Field
        name="when"
        label="Send it in, or at"
        placeholder="Now"
        hint="A delay such as 90s or 7d, or a time such as 2030-01-31T09:00:00+01:00."
      />
    </Dialog>
  );
}

function Cancel({ request }: Props) {
  const { scoped, report } = useApp();
  return (
    <Dialog
      title="Cancel this request?"
      confirm="Cancel the request"
      danger
      submit={async () => {
        const { status } = await call<RequestDetail>('POST', scoped(`/requests/${request.id}/cancel`));
        report(status === 'cancelled' ? 'Cancelled' : 'It will not be retried');
      }}
    >
      <p>No further attempt will start. One that is under way runs to its end. You can replay it later.</p>
    </Dialog>
  );
}

export function RequestActions({ request }: Props) {
  if (request.completed_at || request.cancelled_at)
    return (
      <DialogButton primary={request.status === 'failed'} dialog={<Replay request={request} />}>
        Replay…
      </DialogButton>
    );
  return (
    <>
      {request.status !== 'delivering' && <DialogButton dialog={<Move request={request} />}>Move…</DialogButton>}
      {!request.cancel_requested && <DialogButton dialog={<Cancel request={request} />}>Cancel…</DialogButton>}
    </>
  );
}
