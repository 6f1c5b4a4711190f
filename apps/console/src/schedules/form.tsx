import { type Method, takesBody } from '@sendwell/core/delivery/model';
import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { RequestFields } from '../deliveries/request-fields.tsx';
import { JobFields } from '../jobs/fields.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { DurationField, Field, Select } from '../ui/fields.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import type { Schedule } from './model.ts';
import { TimingFields } from './timing-fields.tsx';

export const MISSED_RUNS = { latest: 'Only the latest is caught up', all: 'All are caught up', skip: 'Skipped' };
export const OVERLAP = { allow: 'Allowed', skip: 'Skipped while a run is unfinished' };

type Input = { name: string; timing: object; job?: object; request?: Values };

/** Creates a schedule, or changes the one given. */
export function ScheduleForm({ schedule }: { schedule?: Schedule }) {
  const { scoped, go, href } = useApp();
  const [kind, setKind] = useState<string>(schedule?.kind ?? 'request');

  async function create({ values }: FormContent<Input>) {
    const { id } = await call<Schedule>('POST', scoped('/schedules'), { body: values, createsOnly: true });
    go(href(`/schedules/${id}`));
    return `Created ${values.name}`;
  }

  async function update({ values, changes }: FormContent<Input>) {
    // The API takes a timing and a job whole, so a change to any part sends all of it.
    const body = { ...changes, timing: changes.timing && values.timing, job: changes.job && values.job };
    // A method that takes no body would delete the stored one, unless the body is sent along and so refused.
    const { method, ...shown } = values.request ?? {};
    const bodies = Object.entries(shown).filter(([name]) => name.includes('body'));
    if (changes.request?.method && !takesBody(method as Method))
      body.request = { ...changes.request, ...Object.fromEntries(bodies) };
    await call('PATCH', scoped(`/schedules/${schedule!.id}`), { body });
    return `Saved ${values.name}`;
  }

  return (
    <Dialog
      title={schedule ? 'Edit this schedule' : 'New schedule'}
      confirm={schedule ? 'Save' : 'Create'}
      wide
      submit={schedule ? update : create}
    >
      <div class="pair">
        <Field name="name" label="Name" initial={schedule?.name} required />
        <Field name="key" label="Key" initial={schedule?.key} placeholder="Optional, for your code" />
      </div>
      <TimingFields initial={schedule?.timing} />
      <div class="pair">
        <Select name="missed_runs" label="Missed runs" options={MISSED_RUNS} initial={schedule?.missed_runs} />
        <Select name="overlap" label="Overlap" options={OVERLAP} initial={schedule?.overlap} />
      </div>
      {!schedule && (
        <Select label="Each run" options={{ request: 'Sends a request', job: 'Enqueues a job' }} onChange={setKind} />
      )}
      {kind === 'job' ? (
        <JobFields prefix="job." userField="job.user_id" initial={schedule?.job} />
      ) : (
        <RequestFields prefix="request." initial={schedule?.request}>
          <DurationField
            name="request.expires_after"
            label="Expires after"
            initial={schedule?.request?.expires_after}
            placeholder="Never"
          />
        </RequestFields>
      )}
    </Dialog>
  );
}
