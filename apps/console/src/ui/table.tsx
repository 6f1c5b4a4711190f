import type { Scope } from '@sendwell/core/projects/scopes';
import type { ComponentChildren } from 'preact';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import type { Reading } from '../app/use-read.ts';
import { useFilters } from './filter-bar.tsx';
import { Card } from './layout.tsx';
import { Empty, Loaded } from './states.tsx';
import { useStillRows } from './use-still-rows.ts';
import { useWidth } from './use-width.ts';
import { Ago, Badge } from './values.tsx';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** In pixels. Columns without one share what is left. */
  width?: number;
  right?: boolean;
  /** It is left out for a login without this scope. */
  scope?: Scope;
}

/** In pixels, for a column without a width. */
const MIN_WIDTH = 120;

export const statusColumn = <Row,>(statusOf: (row: Row) => string, title = 'Status'): Column<Row> => ({
  title,
  width: 126,
  cell: (row) => <Badge status={statusOf(row)} />,
});

export const CREATED_COLUMN: Column<{ created_at: string }> = {
  title: 'Created',
  width: 104,
  right: true,
  cell: (row) => <Ago at={row.created_at} />,
};

/** The name of a row, which leads to its page. `detail` stands below it. */
export const RowLink = (props: { href: string; detail?: ComponentChildren; children: ComponentChildren }) => (
  <div class="lines">
    <a class="row-link" href={props.href}>
      {props.children}
    </a>
    {props.detail && <small>{props.detail}</small>}
  </div>
);

interface TableProps<Row> {
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  empty: ComponentChildren;
}

/** A click anywhere in a row follows its `RowLink`, unless the click selected text. */
function openRow(event: MouseEvent): void {
  const target = event.target as Element;
  if (target.closest('a, button') || getSelection()?.toString()) return;
  target.closest('tr')?.querySelector<HTMLElement>('.row-link')?.click();
}

export function Table<Row>({ columns: all, rows, keyOf, empty }: TableProps<Row>) {
  const { can } = useApp();
  const columns = all.filter(({ scope }) => !scope || can(scope));
  const still = useStillRows(rows, keyOf);
  const { ref, width: room = Infinity } = useWidth();
  if (still.rows.length === 0) return <>{empty}</>;
  const minWidth = columns.reduce((sum, { width }) => sum + (width ?? MIN_WIDTH), 0);
  const isCramped = room < minWidth && columns.some(({ title }) => title === 'Actions');
  return (
    <div ref={ref} class={isCramped ? 'scroller cramped' : 'scroller'}>
      <table style={{ minWidth: `${minWidth}px` }}>
        <thead>
          <tr>
            {columns.map(({ title, width, right }) => (
              <th key={title} scope="col" class={right ? 'right' : undefined} style={{ width: width && `${width}px` }}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody onClick={openRow} {...still.handlers}>
          {still.rows.map(({ row, isGone }) => (
            <tr key={keyOf(row)} class={isGone ? 'gone' : undefined}>
              {columns.map(({ title, cell, right }) => (
                <td key={title} class={right ? 'right' : undefined} data-label={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {still.hasNewRows && <p class="card-row muted">New rows will appear when you move off the table.</p>}
    </div>
  );
}

/** The API's cursors only lead forward, so this maps the address of each page to that of the page before it. */
const previousPages = new Map<string, string>();

export function Pager({ next }: { next: string | null }) {
  const { query, refined } = useApp();
  const here = refined({ cursor: query.cursor });
  if (next) previousPages.set(refined({ cursor: next }), here);
  const links = {
    'First page': query.cursor && refined({}),
    'Previous page': query.cursor && previousPages.get(here),
    'Next page': next && refined({ cursor: next }),
  };
  if (!next && !query.cursor) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {Object.entries(links).map(
        ([label, href]) =>
          href && (
            <a key={label} class="button" href={href} onClick={() => scrollTo(0, 0)}>
              {label}
            </a>
          ),
      )}
    </nav>
  );
}

function NothingMatches() {
  return (
    <Empty title="Nothing matches these filters">
      <a href={useApp().unfiltered}>Clear the filters</a>
    </Empty>
  );
}

/** One page of a list whose filters and cursor are kept in the address. `empty` is for a list with no filter. */
export function PagedTable<Row>({
  reading,
  empty,
  ...table
}: Omit<TableProps<Row>, 'rows'> & { reading: Reading<Page<Row>> }) {
  const isFiltered = Object.keys(useFilters()).length > 0;
  return (
    <Card>
      <Loaded reading={reading}>
        {(page) => (
          <>
            <Table
              {...table}
              rows={page.items}
              empty={
                page.next_cursor ? (
                  <Empty title="Nothing so far">The next page goes on with older ones.</Empty>
                ) : isFiltered ? (
                  <NothingMatches />
                ) : (
                  empty
                )
              }
            />
            <Pager next={page.next_cursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
