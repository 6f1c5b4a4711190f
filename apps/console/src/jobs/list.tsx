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
import { type Column, CREATED_COLUMN, PagedTable, RowLink, statusColumn } from '../ui/table.tsx';
import { Count, Result } from '../ui/values.tsx';
import { EnqueueJob } from './enqueue.tsx';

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
    statusColumn((job) => job.status),
    {
      title: 'Operation',
      cell: (job) => (
        <RowLink href={href(`/jobs/${job.id}`)} detail={`Enqueued by ${job.enqueued_by_operation_id}`}>
          {job.operation_id}
        </RowLink>
      ),
    },
    { title: 'User', width: 190, cell: (job) => job.user_id },
    {
      title: 'Result',
      width: 210,
      cell: ({ result }) => <Result code={result?.status_code} note={sentence(result?.terminal_reason ?? '')} />,
    },
    { title: 'Attempts', width: 80, right: true, cell: (job) => <Count value={job.attempt} /> },
    CREATED_COLUMN,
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
