import type { ScheduleSummary } from '@sendwell/core/schedules/schemas';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { PauseButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { period, sentence, withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge } from '../ui/values.tsx';

export const Timing = ({ timing }: Pick<ScheduleSummary, 'timing'>) =>
  timing.type === 'cron' ? (
    <>
      <code>{timing.expression}</code> <span class="muted">· {timing.timezone}</span>
    </>
  ) : (
    <>Every {period(timing.every_seconds)}</>
  );

export const LastRun = ({
  last_run_at,
  last_run_outcome,
}: Pick<ScheduleSummary, 'last_run_at' | 'last_run_outcome'>) => (
  <div class="lines">
    <Ago at={last_run_at} />
    {last_run_outcome && last_run_outcome !== 'enqueued' && (
      <small class="warn">{sentence(last_run_outcome).replace(' ', ': ')}</small>
    )}
  </div>
);

export function ScheduleList() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<ScheduleSummary>>(scoped('/schedules', query));
  const columns: Column<ScheduleSummary>[] = [
    { title: 'Status', width: 104, cell: (row) => <Badge status={row.status} /> },
    {
      title: 'Name',
      cell: ({ id, name }) => (
        <a class="row-link" href={href(`/schedules/${id}`)} title={name}>
          {name}
        </a>
      ),
    },
    { title: 'Timing', width: 260, cell: (row) => <Timing timing={row.timing} /> },
    {
      title: 'Destination',
      cell: ({ url }) => (
        <span class="muted" title={url}>
          {withoutHttps(url)}
        </span>
      ),
    },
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
      <Heading title="Schedules" about="Each run is an ordinary request or job." />
      <FilterBar statuses={['active', 'paused']} labels={{ q: 'Name or key', key: 'Key' }} />
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(row) => row.id}
        empty={
          <Empty title="No schedules here">
            Create one with <code>POST /v1/schedules</code>.
          </Empty>
        }
      />
    </>
  );
}
