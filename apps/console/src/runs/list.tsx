import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { BulkButton, type Listing } from '../qstash/bulk.tsx';
import { RUN_FILTERS } from '../qstash/filters.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink, statusColumn } from '../ui/table.tsx';
import { Ago, Count, None } from '../ui/values.tsx';
import { describeTask, type RunSummary } from './model.ts';
import { NotifyRuns } from './notify.tsx';
import { StartRun, StartRuns } from './start.tsx';

const describeProgress = (run: RunSummary) => run.failure ?? [...new Set(run.waits_for.map(describeTask))].join('. ');

export const RUNS: Listing = {
  path: '/runs',
  noun: 'run',
  labels: RUN_FILTERS,
};

export function useRunColumn(): Column<RunSummary> {
  const { href } = useApp();
  return {
    title: 'Run',
    cell: ({ id, name, url }) => (
      <RowLink href={href(`/runs/${id}`)} detail={withoutHttps(url)}>
        {name}
      </RowLink>
    ),
  };
}

export function RunList() {
  const { scoped, query, href } = useApp();
  const columns: Column<RunSummary>[] = [
    statusColumn((run) => run.status),
    useRunColumn(),
    { title: 'Progress', cell: (run) => describeProgress(run) || <None /> },
    { title: 'Steps', width: 72, right: true, cell: (run) => <Count value={run.steps} /> },
    { title: 'Started', width: 96, right: true, cell: (run) => <Ago at={run.created_at} /> },
  ];
  return (
    <>
      <Heading title="Workflow runs" about="Runs of workflows that are written with Upstash's SDK.">
        <a class="button" href={href('/dead-runs')}>
          Dead letters
        </a>
        {(query.status ?? 'running') === 'running' && (
          <BulkButton
            listing={{ ...RUNS, fixed: { status: 'running' } }}
            verb="Cancel"
            which="running"
            path="/runs/cancel"
          />
        )}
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
      <FilterBar statuses={['running', 'succeeded', 'failed', 'cancelled']} labels={RUNS.labels} />
      <PagedTable
        reading={useRead<Page<RunSummary>>(scoped('/runs', query))}
        columns={columns}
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
