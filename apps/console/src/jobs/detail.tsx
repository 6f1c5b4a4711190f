import type { Job, JobDetail as Detail } from '@sendwell/core/jobs/schemas';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { advise } from '../deliveries/explain.ts';
import { IdLink } from '../deliveries/id-link.tsx';
import { Step, Timeline } from '../deliveries/timeline.tsx';
import { PostButton } from '../ui/buttons.tsx';
import { sentence } from '../ui/format.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge, Facts, Json } from '../ui/values.tsx';
import { Chain, isLive } from './chain.tsx';

function Details({ job }: { job: Job }) {
  const { href } = useApp();
  const filtered = (name: 'user_id' | 'original_request_id') => (
    <a href={href('/jobs', { [name]: job[name] })}>{job[name]}</a>
  );
  const { kind, user_id: _user, ...grounds } = job.authority;
  return (
    <Card title="Details">
      <Facts
        of={{
          Id: <code>{job.id}</code>,
          User: filtered('user_id'),
          Authority: `${kind} ${Object.values(grounds).join(' ')}`,
          Chain: filtered('original_request_id'),
          'Enqueued by': job.enqueued_by_operation_id,
          Parent: job.parent_job_id && <IdLink id={job.parent_job_id} />,
          Attempts: `${job.attempt} of ${job.max_attempts}`,
          Priority: job.priority || null,
          'Dedupe key': job.dedupe_key,
          'Concurrency key': job.concurrency_key,
        }}
      />
    </Card>
  );
}

function Diagnosis({ job: { status, result }, attempts }: Omit<Detail, 'waiting'>) {
  if (status !== 'dead') return null;
  const error = attempts.at(-1)?.error_message;
  const cause = `${sentence(result?.terminal_reason ?? 'dead')}${error ? `: ${error}` : ''}`;
  return (
    <Notice tone="bad" title={cause}>
      {error ? advise(result?.terminal_reason, result?.status_code) : result?.error_body}
    </Notice>
  );
}

export function JobDetail({ id }: { id: string }) {
  const path = `/jobs/${id}`;
  return (
    <Loaded reading={useRead<Detail>(useApp().scoped(path), { everyMs: 2000 })}>
      {({ job, attempts }) => (
        <>
          <Heading
            parent={['Jobs', '/jobs']}
            title={
              <>
                <span class="target">{job.operation_id}</span> <Badge status={job.status} />
              </>
            }
          >
            {(job.status === 'dead' || job.status === 'cancelled') && (
              <PostButton primary path={`${path}/retry`} done="It will run again">
                Retry
              </PostButton>
            )}
            {isLive(job) && job.status !== 'running' && (
              <PostButton path={`${path}/cancel`} done="Cancelled">
                Cancel
              </PostButton>
            )}
          </Heading>
          <Diagnosis job={job} attempts={attempts} />
          <div class="split">
            <div class="stack">
              <Timeline createdAt={job.created_at} attempts={attempts}>
                <Step
                  status={job.status}
                  title={<strong>{sentence(job.status)}</strong>}
                  at={job.finished_at ?? job.run_at}
                />
              </Timeline>
              <Chain job={job} />
            </div>
            <div class="stack">
              <Details job={job} />
              <Card title="Request">
                <Json value={job.request} />
              </Card>
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
