import type { Job } from '@sendwell/core/jobs/schemas';
import { useApp } from '../app/context.ts';
import { IdLink } from '../deliveries/id-link.tsx';
import { Card } from '../ui/layout.tsx';
import { Facts, Json } from '../ui/values.tsx';

/** What a job has beyond any other delivery. */
export function JobCards({ job }: { job: Job }) {
  const { href } = useApp();
  const filtered = (name: 'user_id' | 'original_request_id') => (
    <a href={href('/deliveries', { kind: 'job', [name]: job[name] })}>{job[name]}</a>
  );
  const { kind, user_id: _user, ...ids } = job.authority;
  return (
    <>
      <Card title="Job">
        <Facts
          of={{
            User: filtered('user_id'),
            Authority: `${kind} ${Object.values(ids).join(' ')}`,
            Chain: filtered('original_request_id'),
            'Enqueued by': job.enqueued_by_operation_id,
            Parent: job.parent_job_id && <IdLink id={job.parent_job_id} />,
          }}
        />
      </Card>
      <Card title="Request">
        <Json value={job.request} />
      </Card>
    </>
  );
}
