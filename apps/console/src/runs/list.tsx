import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { RUN_FILTERS } from '../qstash/filters.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink } from '../ui/table.tsx';
import { Ago, Badge, Count, None, Wrapped } from '../ui/values.tsx';
import { CancelRunning, DeleteDead, ReplayFailed } from './bulk.tsx';
import { describeTask, type RunSummary } from './model.ts';
import { NotifyRuns } from './notify.tsx';
import { DeadRunActions } from './replay.tsx';
import { StartRun, StartRuns } from './start.tsx';

/** The view of the failed runs that have not been replayed or deleted. */
const DEAD = 'dead_letters';

function Progress({ failure, waits_for }: RunSummary) {
  const text = failure ?? [...new Set(waits_for.map(describeTask))].join('. ');
  return text ? <Wrapped>{text}</Wrapped> : <None />;
}

const Name = ({ id, name, url }: RunSummary) => (
  <RowLink href={useApp().href(`/runs/${id}`)} detail={withoutHttps(url)}>
    {name}
  </RowLink>
);

const COLUMNS: Column<RunSummary>[] = [
  { title: 'Status', width: 126, cell: (run) => <Badge status={run.status} note={run.replay && 'Replayed'} /> },
  { title: 'Run', cell: (run) => <Name {...run} /> },
  { title: 'Progress', cell: (run) => <Progress {...run} /> },
  { title: 'Steps', width: 72, right: true, cell: (run) => <Count value={run.steps} /> },
  { title: 'Started', width: 96, right: true, cell: (run) => <Ago at={run.created_at} /> },
];

const ACTIONS: Column<RunSummary> = {
  title: 'Actions',
  scope: 'manage',
  width: 180,
  right: true,
  cell: (run) => <DeadRunActions run={run} />,
};

export function RunList() {
  const { scoped, query } = useApp();
  const { status } = query;
  const hasFailed = status === 'failed' || status === DEAD;
  const filter = status === DEAD ? { ...query, status: null, in_dlq: 'true' } : query;
  return (
    <>
      <Heading
        title="Workflow runs"
        about={
          status === DEAD
            ? 'Failed runs that have not been replayed or deleted.'
            : "Runs of workflows that are written with Upstash's SDK."
        }
      >
        {(!status || status === 'running') && <CancelRunning />}
        {status === DEAD && <DeleteDead />}
        {(!status || hasFailed) && <ReplayFailed />}
        <DialogButton scope="send" dialog={<NotifyRuns />}>
          Notify…
        </DialogButton>
        <DialogButton scope="send" dialog={<StartRuns />}>
          Batch…
        </DialogButton>
        <DialogButton primary scope="send" dialog={<StartRun />}>
          Start a run…
        </DialogButton>
      </Heading>
      <FilterBar statuses={['running', 'succeeded', 'failed', DEAD, 'cancelled']} labels={RUN_FILTERS} />
      <PagedTable
        reading={useRead<Page<RunSummary>>(scoped('/runs', filter))}
        columns={hasFailed ? [...COLUMNS, ACTIONS] : COLUMNS}
        keyOf={(run) => run.id}
        empty={
          <Empty title="No runs here">
            Start one here, or with <code>client.trigger()</code>.
          </Empty>
        }
      />
    </>
  );
}
