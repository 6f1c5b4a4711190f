import type { JobDetail as Detail } from '@sendwell/core/jobs/schemas';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { advise } from '../deliveries/explain.ts';
import { IdLink } from '../deliveries/id-link.tsx';
import { StatusStep, Timeline } from '../deliveries/timeline.tsx';
import { WhyWaiting } from '../deliveries/waiting.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { sentence } from '../ui/format.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Facts, Json } from '../ui/values.tsx';
import { JobActions } from './actions.tsx';
import { Chain } from './chain.tsx';
import { EnqueueJob } from './enqueue.tsx';

function Details({ job, schedule_id }: Detail) {
  const { href } = useApp();
  const filtered = (name: 'user_id' | 'original_request_id') => (
    <a href={href('/jobs', { [name]: job[name] })}>{job[name]}</a>
  );
  const { kind, user_id: _user, ...ids } = job.authority;
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{job.id}</code>,
          User: filtered('user_id'),
          Authority: `${kind} ${Object.values(ids).join(' ')}`,
          Chain: filtered('original_request_id'),
          'Enqueued by': job.enqueued_by_operation_id,
          Parent: job.parent_job_id && <IdLink id={job.parent_job_id} />,
          Schedule: schedule_id && <IdLink id={schedule_id} />,
          Attempts: `${job.attempt} of ${job.max_attempts}`,
          Priority: job.priority || null,
          'Dedupe key': job.dedupe_key,
          'Concurrency key': job.concurrency_key,
        }}
      />
    </Card>
  );
}

function Diagnosis({ job: { status, result }, failure_reason, error_message }: Detail) {
  if (status !== 'dead') return null;
  const isUnsent =
    failure_reason === 'undeliverable' || (failure_reason === 'permanent-status' && !result?.status_code);
  // The last attempt on record may be from before a retry, so this shows the job's own error.
  return (
    <Notice tone="bad" title={error_message ?? sentence(failure_reason ?? 'dead')}>
      {isUnsent
        ? 'It was not sent. Check that the catalogue still has its operation, and that its address is allowed.'
        : advise(failure_reason, result?.status_code)}
    </Notice>
  );
}

export const JobDetail = ({ id }: { id: string }) => (
  <Loaded reading={useRead<Detail>(useApp().scoped(`/jobs/${id}`), { everyMs: 2000 })}>
    {(detail) => <Page {...detail} />}
  </Loaded>
);

function Page(detail: Detail) {
  const { job, attempts, waiting } = detail;
  return (
    <>
      <Heading parent={['Jobs', '/jobs']} title={job.operation_id} status={job.status}>
        <DialogButton scope="send" dialog={<EnqueueJob parent={job} />}>
          Enqueue a child…
        </DialogButton>
        <JobActions job={job} />
      </Heading>
      <Diagnosis {...detail} />
      <WhyWaiting waiting={waiting} />
      <div class="split">
        <div class="stack">
          <Timeline createdAt={job.created_at} attempts={attempts}>
            <StatusStep status={job.status} at={job.finished_at ?? job.run_at} />
          </Timeline>
          <Chain job={job} />
        </div>
        <div class="stack">
          <Details {...detail} />
          <Card title="Request">
            <Json value={job.request} />
          </Card>
        </div>
      </div>
    </>
  );
}
