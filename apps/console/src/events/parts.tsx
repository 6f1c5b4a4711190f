// What the console and the portal both show of events.
import type { portalEvent } from '@sendwell/endpoints/rules/portal/schemas';
import type { ComponentChildren } from 'preact';
import type { Page, Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { FilterBar, type FilterLabels } from '../ui/filter-bar.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable, RowLink } from '../ui/table.tsx';
import { Count } from '../ui/values.tsx';

type Event = Shape<typeof portalEvent>;

interface Props<Row> {
  about: string;
  /** In addition to those that every list of events has. */
  columns?: Column<Row>[];
  filters?: FilterLabels;
  /** The buttons of the heading. */
  children?: ComponentChildren;
}

export function EventList<Row extends Event>({ about, columns = [], filters, children }: Props<Row>) {
  const { scoped, query, href } = useApp();
  const link = ({ id, type, test }: Row) => (
    <RowLink href={href(`/events/${id}`)}>
      {type}
      {test && <span class="muted"> (a test)</span>}
    </RowLink>
  );
  return (
    <>
      <Heading title="Events" about={about}>
        {children}
      </Heading>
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
          CREATED_COLUMN,
        ]}
        keyOf={(row) => row.id}
        empty={<Empty title="There is no event yet" />}
      />
    </>
  );
}
