// What the console and the portal both show of events.
import type { portalListedEvent } from '@sendwell/endpoints/rules/portal/schemas';
import type { ComponentChildren } from 'preact';
import { call, type Page, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { FilterBar, type FilterLabels } from '../ui/filter-bar.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable, RowLink } from '../ui/table.tsx';
import { Badge, Count, None } from '../ui/values.tsx';

type Event = Shape<typeof portalListedEvent>;

interface Props<Row> {
  about: string;
  /** In addition to those that every list of events has. */
  columns?: Column<Row>[];
  filters?: FilterLabels;
  /** The buttons of the heading. */
  children?: ComponentChildren;
}

const Link = ({ id, type, test, preview }: Event) => (
  <RowLink href={useApp().href(`/events/${id}`)} detail={preview && <code>{preview}</code>}>
    {type}
    {test && <span class="muted"> (a test)</span>}
  </RowLink>
);

export const EVENT_COLUMNS: Column<Event>[] = [
  { title: 'Result', width: 126, cell: ({ result }) => (result ? <Badge status={result} /> : <None />) },
  { title: 'Type', cell: (row) => <Link {...row} /> },
];

/** The server searches a bounded number of events for each page. This goes on for a while, until it has found some. */
const PAGES_PER_SEARCH = 50;

export function EventList<Row extends Event>({ about, columns = [], filters, children }: Props<Row>) {
  const { scoped, query, can } = useApp();

  async function search(signal: AbortSignal): Promise<Page<Row>> {
    let page: Page<Row> = { items: [], next_cursor: query.cursor ?? null };
    for (let left = PAGES_PER_SEARCH; left > 0; left--) {
      const next = await call<Page<Row>>('GET', scoped('/events', { ...query, cursor: page.next_cursor }), { signal });
      page = { ...next, items: [...page.items, ...next.items] };
      if (page.items.length > 0 || !page.next_cursor) break;
    }
    return page;
  }

  const reading = useRead<Page<Row>>(scoped('/events', query), query.q ? { everyMs: 0, load: search } : {});
  return (
    <>
      <Heading title="Events" about={about}>
        {children}
      </Heading>
      <FilterBar
        statuses={[]}
        labels={{
          ...(can('payloads') && { q: 'Content or id' }),
          type: 'Type',
          ...filters,
          created_after: 'Created after',
          created_before: 'Created before',
        }}
      />
      <PagedTable
        reading={reading}
        columns={[
          ...EVENT_COLUMNS,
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
