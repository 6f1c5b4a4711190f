import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { type FormContent, readForm } from '../ui/form.ts';
import { count, plural, withoutHttps } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import type { RunSummary } from './model.ts';

type Notified = { count: number };

const EventFields = ({ eventId }: { eventId?: string }) => (
  <>
    <Field name="event_id" label="Event id" initial={eventId} required />
    <Field name="event_data" label="Data" hint="JSON or plain text." format="raw" rows={4} />
  </>
);

export function NotifyRun({ run }: { run: RunSummary }) {
  const path = useApp().scoped(`/runs/${run.id}/notify`);
  async function submit({ values: body }: FormContent) {
    const woken = await call<Notified>('POST', path, { body });
    return woken.count > 0 ? 'The run has got the event' : 'The event is kept until the run waits for it';
  }
  return (
    <Dialog title="Send this run an event" confirm="Notify" submit={submit}>
      <EventFields eventId={run.waits_for.find((task) => task.event_id)?.event_id} />
    </Dialog>
  );
}

function Waiters({ eventId }: { eventId: string }) {
  const path = useApp().scoped('/qstash/waiters', { event_id: eventId });
  return (
    <Loaded reading={useRead<{ count: number; oldest: Pick<RunSummary, 'id' | 'name' | 'url'>[] }>(path)}>
      {({ count: total, oldest }) => (
        <>
          <strong>{total > 0 ? `${plural(total, 'run')} waiting` : 'No run is waiting'}</strong>
          {oldest.map(({ id, name, url }) => (
            <div key={id} class="lines">
              <span>{name}</span>
              <small>{withoutHttps(url)}</small>
            </div>
          ))}
          {total > oldest.length && <p class="muted">And {count(total - oldest.length)} more</p>}
        </>
      )}
    </Loaded>
  );
}

export function NotifyRuns() {
  const path = useApp().scoped('/qstash/notify');
  const [eventId, setEventId] = useState<string>();
  async function submit({ values: body }: FormContent) {
    const woken = await call<Notified>('POST', path, { body });
    return woken.count > 0 ? `The event ended ${plural(woken.count, 'wait')}` : 'No run was waiting for the event';
  }
  return (
    <Dialog
      title="Send an event to waiting runs"
      confirm="Notify"
      submit={submit}
      onInput={(form) => setEventId(readForm<{ event_id?: string }>(form).values.event_id)}
    >
      <p>Every run that is waiting for this event gets it, whatever the list shows.</p>
      <EventFields />
      <div class="preview waiters" role="group" aria-label="Waiting runs" tabIndex={0}>
        {eventId ? <Waiters eventId={eventId} /> : <p class="muted">Give an event id to see who waits for it.</p>}
      </div>
    </Dialog>
  );
}
