import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { QstashScheduleForm } from '../qstash/schedule-form.tsx';
import { BatchDialog } from '../ui/batch-dialog.tsx';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { period, sentence, withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink, statusColumn } from '../ui/table.tsx';
import { Ago } from '../ui/values.tsx';
import { ScheduleForm } from './form.tsx';
import type { ScheduleRow } from './model.ts';

export const Timing = ({ timing }: Pick<ScheduleRow, 'timing'>) =>
  timing.type === 'cron' ? (
    <div class="lines">
      <code>{timing.expression}</code>
      <small>{timing.timezone}</small>
    </div>
  ) : (
    <>Every {period(timing.every_seconds)}</>
  );

export const LastRun = ({
  last_run_at,
  last_run_outcome,
  last_run_status,
}: Pick<ScheduleRow, 'last_run_at' | 'last_run_outcome' | 'last_run_status'>) => (
  <div class="lines">
    <Ago at={last_run_at} />
    {last_run_status === 'failed' && <small class="bad">Failed</small>}
    {last_run_outcome && last_run_outcome !== 'enqueued' && (
      <small class="warn">{sentence(last_run_outcome).replace(' ', ': ')}</small>
    )}
  </div>
);

const BATCH = (
  <BatchDialog
    path="/schedules/batch"
    field="schedules"
    noun="schedule"
    like="/v1/schedules/batch"
    note="A schedule whose key exists replaces the one that has it."
    example={{
      name: 'Hourly',
      timing: { type: 'cron', expression: '0 * * * *' },
      request: { url: 'https://example.com/hook' },
    }}
  />
);

export function ScheduleList() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<ScheduleRow>>(scoped('/schedules', query));
  const columns: Column<ScheduleRow>[] = [
    statusColumn((row) => row.status),
    {
      title: 'Name',
      cell: ({ id, name, key, url, kind }) => (
        <RowLink
          href={href(`/schedules/${id}`)}
          detail={[kind === 'message' && 'QStash', key, withoutHttps(url)].filter(Boolean).join(' · ')}
        >
          {name}
        </RowLink>
      ),
    },
    { title: 'Timing', width: 190, cell: (row) => <Timing timing={row.timing} /> },
    { title: 'Next run', width: 96, right: true, cell: (row) => <Ago at={row.next_run_at} /> },
    { title: 'Last run', width: 140, right: true, cell: (row) => <LastRun {...row} /> },
    {
      title: 'Actions',
      scope: 'manage',
      width: 100,
      right: true,
      cell: (row) => <PauseButton path={`/schedules/${row.id}`} name={row.name} paused={row.status === 'paused'} />,
    },
  ];
  return (
    <>
      <Heading title="Schedules" about="Each run is an ordinary request, job or QStash message.">
        <DialogButton dialog={<QstashScheduleForm />}>New QStash schedule…</DialogButton>
        <DialogButton dialog={BATCH}>Batch…</DialogButton>
        <DialogButton primary dialog={<ScheduleForm />}>
          New schedule…
        </DialogButton>
      </Heading>
      <FilterBar statuses={['active', 'paused']} labels={{ q: 'Name or key', key: 'Key' }} />
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(row) => row.id}
        empty={
          <Empty title="No schedules here">
            A schedule sends a request, or enqueues a job, by the calendar or at an interval.
          </Empty>
        }
      />
    </>
  );
}
