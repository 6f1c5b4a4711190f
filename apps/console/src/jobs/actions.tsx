import type { Job } from '@sendwell/core/jobs/schemas';
import { useState } from 'preact/hooks';
import { call, randomKey } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { JobFields } from './fields.tsx';

export function EnqueueJob() {
  const { scoped, go, href } = useApp();
  const [request_id] = useState(() => `console-${randomKey()}`);
  return (
    <Dialog<{ authority?: object }>
      title="Enqueue a job"
      confirm="Enqueue"
      wide
      submit={async ({ values }) => {
        const body = { ...values, authority: { kind: 'request', request_id, ...values.authority } };
        const { job } = await call<{ job: Job }>('POST', scoped('/jobs'), { body });
        go(href(`/jobs/${job.id}`));
        return 'Enqueued';
      }}
    >
      <JobFields userField="authority.user_id" />
      <div class="pair">
        <Field
          name="enqueued_by_operation_id"
          label="Enqueued by"
          hint="The catalogue's triggers must allow it."
          required
        />
        <Field name="run_at" label="Run at" format="time" hint="Leave it empty to run now." />
        <Field name="priority" label="Priority" format="number" placeholder="0" />
        <Field name="dedupe_key" label="Dedupe key" />
        <Field name="concurrency_key" label="Concurrency key" />
      </div>
    </Dialog>
  );
}

export function JobActions({ job: { id, status } }: { job: Job }) {
  const { scoped } = useApp();
  const post = (action: string, done: string) => () => call('POST', scoped(`/jobs/${id}/${action}`)).then(() => done);
  const retry = (
    <Dialog title="Retry this job?" confirm="Retry" submit={post('retry', 'It will run again')}>
      <p>It runs now, under the same id and with a fresh set of attempts.</p>
    </Dialog>
  );
  const cancel = (
    <Dialog title="Cancel this job?" confirm="Cancel the job" danger submit={post('cancel', 'Cancelled')}>
      <p>It will not run. You can retry it later.</p>
    </Dialog>
  );
  if (status === 'pending' || status === 'retrying') return <DialogButton dialog={cancel}>Cancel…</DialogButton>;
  if (status !== 'dead' && status !== 'cancelled') return null;
  return (
    <DialogButton primary={status === 'dead'} dialog={retry}>
      Retry…
    </DialogButton>
  );
}
