import type { RequestDetail, RequestSummary } from '@sendwell/core/requests/objects';
import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, ReplaceHeadersField } from '../ui/fields.tsx';
import { type FormContent, readForm } from '../ui/form.ts';
import { moment } from '../ui/format.ts';
import { Notice } from '../ui/layout.tsx';
import { isOfRun, NOUNS } from './kinds.ts';

interface Props {
  delivery: RequestSummary;
  /** On its own page a replay leads to the new delivery. In a list the reader stays, to go on with the next row. */
  isOpen?: boolean;
}

function usePost({ id }: RequestSummary) {
  const { scoped } = useApp();
  return (action: string, body?: object) =>
    call<RequestSummary>('POST', scoped(`/deliveries/${id}/${action}`), { body });
}

function Replay({ delivery, isOpen }: Props) {
  const { go, href, can } = useApp();
  const { kind, url, replayed } = delivery;
  const [post, noun] = [usePost(delivery), NOUNS[kind]];

  async function submit({ changes }: FormContent) {
    const { id } = await post('replay', changes);
    if (!isOpen || id === delivery.id) return 'Replayed';
    go(href(`/deliveries/${id}`));
    return `Replayed. This is the new ${noun}`;
  }

  return (
    <Dialog title={`Replay this ${noun}`} confirm="Replay" submit={submit}>
      <p>
        {kind === 'job'
          ? 'It runs now, under the same id and with a fresh set of attempts.'
          : `Sends the same body now, as a new ${noun} with a new id.`}
      </p>
      {replayed && (
        <Notice tone="warn" title="It has been replayed already">
          The receiver will get it once more.
        </Notice>
      )}
      {kind === 'request' && can('redirect') && (
        <Field name="url" label="URL" initial={url} hint="Another origin is not sent the stored headers." required />
      )}
      {kind !== 'job' && kind !== 'alert' && <ReplaceHeadersField />}
    </Dialog>
  );
}

function ReplayRun({ id }: { id: string }) {
  const { scoped, go, href } = useApp();
  async function submit() {
    const next = await call<{ id: string; name: string }>('POST', scoped(`/runs/${id}/resume`), { body: {} });
    go(href(`/runs/${next.id}`));
    return `Replayed as ${next.name}`;
  }
  return (
    <Dialog title="Replay its run?" confirm="Replay" submit={submit}>
      <p>A step is sent only as part of its run. A new run keeps the finished steps, and goes on with the others.</p>
    </Dialog>
  );
}

type Timing = { delay?: string; scheduled_at?: string };

export function Move({ request }: { request: RequestDetail }) {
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

function SendNow({ delivery }: Props) {
  const post = usePost(delivery);
  return (
    <Dialog
      title={`Send this ${NOUNS[delivery.kind]} now?`}
      confirm="Send now"
      submit={() => post('send-now').then(() => 'It is due now')}
    >
      <p>It stops waiting for its time. Pauses and limits still apply.</p>
    </Dialog>
  );
}

function Cancel({ delivery }: Props) {
  const [post, noun] = [usePost(delivery), NOUNS[delivery.kind]];
  const submit = async () => ((await post('cancel')).status === 'cancelled' ? 'Cancelled' : 'It will not be retried');
  return (
    <Dialog title={`Cancel this ${noun}?`} confirm={`Cancel the ${noun}`} danger submit={submit}>
      <p>No further attempt will start. One that is under way runs to its end. You can replay it later.</p>
    </Dialog>
  );
}

/** What can be done with a delivery of any kind, in a list and on its own page. */
export function DeliveryActions(props: Props) {
  const { kind, status, replayed, belongs_to } = props.delivery;
  const primary = props.isOpen && status === 'failed' && !replayed;
  if (status === 'scheduled' || status === 'queued' || status === 'delivering')
    return (
      <>
        {status === 'scheduled' && <DialogButton dialog={<SendNow {...props} />}>Send now…</DialogButton>}
        {!isOfRun(kind) && <DialogButton dialog={<Cancel {...props} />}>Cancel…</DialogButton>}
      </>
    );
  if (isOfRun(kind))
    return status === 'failed' && belongs_to ? (
      <DialogButton primary={primary} dialog={<ReplayRun id={belongs_to.id} />}>
        Replay its run…
      </DialogButton>
    ) : null;
  // A job runs again under its own id, which would undo its success.
  if (kind === 'job' && status === 'succeeded') return null;
  return (
    <DialogButton primary={primary} dialog={<Replay {...props} />}>
      Replay…
    </DialogButton>
  );
}
