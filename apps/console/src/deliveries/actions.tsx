import type { RequestDetail } from '@sendwell/core/requests/objects';
import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, ReplaceHeadersField } from '../ui/fields.tsx';
import { readForm } from '../ui/form.ts';
import { moment, plural } from '../ui/format.ts';
import { Notice } from '../ui/layout.tsx';
import { type Kind, KINDS } from './kinds.ts';

type Props = { kind: Kind; request: RequestDetail };

function Replay({ kind, request }: Props) {
  const { scoped, go, href, can } = useApp();
  return (
    <Dialog
      title={`Replay this ${kind.noun}`}
      confirm="Replay"
      submit={async ({ changes: body }) => {
        const { id } = await call<{ id: string }>('POST', scoped(`/deliveries/${request.id}/replay`), { body });
        go(href(`${kind.path}/${id}`));
        return `Replayed. This is the new ${kind.noun}`;
      }}
    >
      <p>Sends the same body now, as a new {kind.noun} with a new id.</p>
      {request.replays.length > 0 && (
        <Notice tone="warn" title={`It has been replayed ${plural(request.replays.length, 'time')} already`}>
          The receiver cannot tell a replay from a new {kind.noun}.
        </Notice>
      )}
      {kind === KINDS.req && can('redirect') && (
        <Field
          name="url"
          label="URL"
          initial={request.url}
          hint="Another origin is not sent the stored headers."
          required
        />
      )}
      <ReplaceHeadersField />
    </Dialog>
  );
}

type Timing = { delay?: string; scheduled_at?: string };

function Move({ request }: Props) {
  const { scoped } = useApp();
  const [{ delay, scheduled_at }, setTiming] = useState<Timing>({});
  const isPast = scheduled_at !== undefined && Date.parse(scheduled_at) <= Date.now();
  return (
    <Dialog<Timing>
      title="Move this request"
      confirm={isPast || !(delay ?? scheduled_at) ? 'Send now' : 'Move'}
      onInput={(form) => setTiming(readForm<Timing>(form).values)}
      submit={async ({ values }) => {
        const body = values.scheduled_at ? values : { delay: values.delay ?? 0 };
        const moved = await call<RequestDetail>('PATCH', scoped(`/requests/${request.id}`), { body });
        return moved.status === 'scheduled' ? `Moved to ${moment(moved.next_attempt_at!)}` : 'It is due now';
      }}
    >
      <Field name="delay" label="Send it in" placeholder="90s, 1h30m or 7d" />
      <Field name="scheduled_at" label="Or at" format="time" hint="In your time zone." />
      {isPast && <Notice tone="warn" title="That time has passed, so it will be sent now" />}
      {request.expires_at && <p class="muted">It expires at {moment(request.expires_at)}.</p>}
    </Dialog>
  );
}

function SendNow({ request }: Props) {
  const path = useApp().scoped(`/qstash/messages/${request.id}/retry`);
  return (
    <Dialog
      title="Send this message now?"
      confirm="Send now"
      submit={() => call('POST', path).then(() => 'It is due now')}
    >
      <p>It stops waiting for its time. The limits of its queue or key still apply.</p>
    </Dialog>
  );
}

function Cancel({ kind, request }: Props) {
  const { scoped } = useApp();
  return (
    <Dialog
      title={`Cancel this ${kind.noun}?`}
      confirm={`Cancel the ${kind.noun}`}
      danger
      submit={async () => {
        const { status } = await call<RequestDetail>('POST', scoped(`/deliveries/${request.id}/cancel`));
        return status === 'cancelled' ? 'Cancelled' : 'It will not be retried';
      }}
    >
      <p>No further attempt will start. One that is under way runs to its end. You can replay it later.</p>
    </Dialog>
  );
}

export function DeliveryActions(props: Props) {
  const { kind, request } = props;
  if (request.completed_at || request.cancelled_at)
    return (
      <DialogButton
        primary={request.status === 'failed' && request.replays.length === 0}
        dialog={<Replay {...props} />}
      >
        Replay…
      </DialogButton>
    );
  return (
    <>
      {kind === KINDS.req && request.status !== 'delivering' && (
        <DialogButton dialog={<Move {...props} />}>Move…</DialogButton>
      )}
      {kind === KINDS.msg && request.status === 'scheduled' && (
        <DialogButton dialog={<SendNow {...props} />}>Send now…</DialogButton>
      )}
      {!request.cancel_requested && <DialogButton dialog={<Cancel {...props} />}>Cancel…</DialogButton>}
    </>
  );
}
