import type { Job } from '@sendwell/core/jobs/schemas';
import { useState } from 'preact/hooks';
import { call, randomKey } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Field, Select } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { JobFields } from './fields.tsx';

const AUTHORITIES = { request: "A user's request", resource: 'A resource', cron: 'A cron job' };

/** Where a root job comes from. A child inherits all of this. */
function OriginFields() {
  const [kind, setKind] = useState('request');
  const [requestId] = useState(() => `console-${randomKey()}`);
  return (
    <div class="pair">
      <Field
        name="enqueued_by_operation_id"
        label="Enqueued by"
        hint="The catalogue's triggers must allow it."
        required
      />
      <Select name="authority.kind" label="Authority" options={AUTHORITIES} onChange={setKind} />
      {kind === 'request' && <Field name="authority.request_id" label="Request id" initial={requestId} required />}
      {kind === 'resource' && (
        <>
          <Field name="authority.resource_kind" label="Resource kind" required />
          <Field name="authority.resource_id" label="Resource id" required />
        </>
      )}
      {kind === 'cron' && <Field name="authority.cron_job_name" label="Cron job name" required />}
      <Field name="original_request_id" label="Chain" hint="Jobs that share it can be cancelled together." />
    </div>
  );
}

export function EnqueueJob({ parent }: { parent?: Job }) {
  const { scoped, go, href } = useApp();

  async function submit({ values }: FormContent) {
    const body = { ...values, parent_job_id: parent?.id };
    const { job } = await call<{ job: Job }>('POST', scoped('/jobs'), { body });
    go(href(`/deliveries/${job.id}`));
    return 'Enqueued';
  }

  return (
    <Dialog
      title={parent ? `Enqueue a child of ${parent.operation_id}` : 'Enqueue a job'}
      confirm="Enqueue"
      wide
      submit={submit}
    >
      {parent && <p>It joins this job's chain, and runs for the same user with the same authority.</p>}
      <JobFields userField={parent ? undefined : 'authority.user_id'} />
      {!parent && <OriginFields />}
      <div class="pair">
        <Field name="run_at" label="Run at" format="time" hint="Leave it empty to run now." />
        <Field name="priority" label="Priority" format="number" placeholder="0" />
        <Field name="dedupe_key" label="Dedupe key" />
        <Field name="concurrency_key" label="Concurrency key" />
      </div>
    </Dialog>
  );
}
