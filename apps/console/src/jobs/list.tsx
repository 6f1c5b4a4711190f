import type { Job, JobStatus } from '@sendwell/core/jobs/schemas';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { BulkDialog } from '../ui/bulk-dialog.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar, useFilters } from '../ui/filter-bar.tsx';
import { sentence } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge, Count, HttpStatus } from '../ui/values.tsx';
import { EnqueueJob } from './actions.tsx';

const STATUSES: JobStatus[] = ['dead', 'retrying', 'pending', 'running', 'succeeded', 'cancelled'];

const FILTERS = {
  operation_id: 'Operation',
  user_id: 'User',
  original_request_id: 'Chain',
  parent_job_id: 'Parent job',
  schedule_id: 'Schedule',
  created_after: 'Created after',
  created_before: 'Created before',
};

function BulkActions() {
  const filter = useFilters();
  const { status } = filter;
  const jobs = { path: '/jobs', noun: 'job', labels: FILTERS };
  return (
    <>
      {(!status || ['pending', 'retrying', 'running'].includes(status)) && (
        <DialogButton dialog={<BulkDialog {...jobs} action="cancel" filter={filter} />}>
          Cancel {status ?? 'unfinished'}…
        </DialogButton>
      )}
      {(!status || ['dead', 'cancelled'].includes(status)) && (
        <DialogButton
          primary={status === 'dead'}
          dialog={<BulkDialog {...jobs} action="retry" filter={{ status: 'dead', ...filter }} />}
        >
          Retry {status ?? 'dead'}…
        </DialogButton>
      )}
    </>
  );
}

export function JobList() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<Job>>(scoped('/jobs', query));
  const columns: Column<Job>[] = [
    { title: 'Status', width: 126, cell: (job) => <Badge status={job.status} /> },
    {
      title: 'Operation',
      cell: (job) => (
        <a class="row-link" href={href(`/jobs/${job.id}`)}>
          {job.operation_id}
        </a>
      ),
    },
    { title: 'Enqueued by', cell: (job) => <span class="muted">{job.enqueued_by_operation_id}</span> },
    { title: 'User', width: 140, cell: (job) => job.user_id },
    { title: 'Response', width: 84, cell: (job) => <HttpStatus code={job.result?.status_code} /> },
    {
      title: 'Note',
      width: 160,
      cell: (job) => <span class="muted">{sentence(job.result?.terminal_reason ?? '')}</span>,
    },
    { title: 'Attempts', width: 80, right: true, cell: (job) => <Count value={job.attempt} /> },
    { title: 'Created', width: 104, right: true, cell: (job) => <Ago at={job.created_at} /> },
  ];
  return (
    <>
      <Heading title="Jobs" about="Calls to the operations of your own service, on behalf of a user.">
        <DialogButton scope="send" dialog={<EnqueueJob />}>
          Enqueue a job…
        </DialogButton>
        <BulkActions />
      </Heading>
      <FilterBar statuses={STATUSES} labels={FILTERS} />
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(job) => job.id}
        empty={
          <Empty title="No jobs here">
            List your service's operations under <a href={href('/settings')}>Settings</a>, and then enqueue a job.
          </Empty>
        }
      />
    </>
  );
}
