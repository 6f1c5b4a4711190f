// What the console and the portal both show of events.
import type { portalEvent } from '@sendwell/core/portal/schemas';
import type { Page, Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { FilterBar, type FilterLabels, useFilters } from '../ui/filter-bar.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Count } from '../ui/values.tsx';

type Event = Shape<typeof portalEvent>;

interface Props<Row> {
  about: string;
  /** Beside those that every list of events has. */
  columns?: Column<Row>[];
  filters?: FilterLabels;
}

export function EventList<Row extends Event>({ about, columns = [], filters }: Props<Row>) {
  const { scoped, query, href } = useApp();
  const isFiltered = Object.keys(useFilters()).length > 0;
  const link = ({ id, type }: Row) => (
    <a class="row-link" href={href(`/events/${id}`)}>
      {type}
    </a>
  );
  return (
    <>
      <Heading title="Events" about={about} />
      <FilterBar
        statuses={[]}
        labels={{ type: 'Type', ...filters, created_after: 'Created after', created_before: 'Created before' }}
      />
      <PagedTable
        reading={useRead<Page<Row>>(scoped('/events', query))}
        columns={[
          { title: 'Type', cell: link },
          ...columns,
          { title: 'Id', width: 250, cell: (row) => <code class="muted">{row.id}</code> },
          { title: 'Endpoints', width: 96, right: true, cell: (row) => <Count value={row.request_count} /> },
          { title: 'Created', width: 104, right: true, cell: (row) => <Ago at={row.created_at} /> },
        ]}
        keyOf={(row) => row.id}
        empty={<Empty title={isFiltered ? 'Nothing matches these filters' : 'There is no event yet'} />}
      />
    </>
  );
}
