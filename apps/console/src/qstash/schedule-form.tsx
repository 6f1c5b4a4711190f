import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import type { Schedule } from '../schedules/model.ts';
import { TimingFields } from '../schedules/timing-fields.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { Loaded } from '../ui/states.tsx';
import { type Flat, MessageFields, type MessageForm, sendForm } from './message-form.tsx';

const PATH = '/qstash/schedules';

type Input = MessageForm & { timing: { expression: string; timezone?: string } };

const cronOf = ({ expression, timezone = 'UTC' }: Input['timing']) =>
  timezone === 'UTC' ? expression : `CRON_TZ=${timezone} ${expression}`;

/** Creates a schedule, or changes the one given. */
export function QstashScheduleForm({ schedule }: { schedule?: Schedule }) {
  const { scoped, go, href } = useApp();
  const path = scoped(schedule ? `${PATH}/${schedule.id}` : PATH);
  const reading = useRead<Flat>(schedule && path, { everyMs: 0 });

  async function submit({ values, changes }: FormContent<Input>) {
    const { timing, ...fields } = schedule ? changes : values;
    const form = { ...fields, 'upstash-cron': timing && cronOf(values.timing) };
    const { id, name } = await sendForm<Schedule>(schedule ? 'PATCH' : 'POST', path, form, reading.data);
    if (schedule) return `Saved ${name}`;
    go(href(`/schedules/${id}`));
    return `Created ${name}`;
  }

  return (
    <Dialog
      title={schedule ? `Edit ${schedule.name}` : 'New QStash schedule'}
      confirm={schedule ? 'Save' : 'Create'}
      disabled={schedule && !reading.data}
      wide
      submit={submit}
    >
      {!schedule && <Field name="upstash-schedule-id" label="Schedule id" placeholder="Optional, for your code" />}
      <TimingFields initial={schedule?.timing} isCronOnly />
      {schedule ? (
        <Loaded reading={reading}>{(stored) => <MessageFields stored={stored} />}</Loaded>
      ) : (
        <MessageFields />
      )}
    </Dialog>
  );
}
