import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { FilterBar } from '../ui/filter-bar.tsx';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge, Count, None } from '../ui/values.tsx';
import { describeTask, type RunSummary } from './model.ts';

function Progress({ run }: { run: RunSummary }) {
  const text = run.failure ?? [...new Set(run.waits_for.map(describeTask))].join('. ');
  return text ? <span title={text}>{text}</span> : <None />;
}

export function RunList() {
  const { scoped, query, href } = useApp();
  const columns: Column<RunSummary>[] = [
    { title: 'Status', width: 120, cell: (run) => <Badge status={run.status} /> },
    {
      title: 'Run',
      cell: ({ id, name, url }) => (
        <div class="lines">
          <a class="row-link" href={href(`/runs/${id}`)} title={name}>
            {name}
          </a>
          <small class="muted" title={url}>
            {withoutHttps(url)}
          </small>
        </div>
      ),
    },
    { title: 'Progress', cell: (run) => <Progress run={run} /> },
    { title: 'Steps', width: 72, right: true, cell: (run) => <Count value={run.steps} /> },
    { title: 'Started', width: 96, right: true, cell: (run) => <Ago at={run.created_at} /> },
  ];
  return (
    <>
      <Heading title="Workflow runs" about="Runs of workflows that are written with Upstash's SDK." />
      <FilterBar
        statuses={['running', 'succeeded', 'failed', 'cancelled']}
        labels={{ name: 'Run id', label: 'Label', url: 'URL begins with' }}
      />
      <PagedTable
        reading={useRead<Page<RunSummary>>(scoped('/runs', query))}
        columns={columns}
        keyOf={(run) => run.id}
        empty={
          <Empty title="No runs here">
            Start one with <code>client.trigger()</code>.
          </Empty>
        }
      />
    </>
  );
}
