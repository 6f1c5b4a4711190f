import type { Scope } from '@sendwell/core/projects/scopes';
import type { ComponentChildren } from 'preact';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import type { Reading } from '../app/use-read.ts';
import { Card } from './layout.tsx';
import { Loaded } from './states.tsx';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** In pixels. Columns without one share what is left. */
  width?: number;
  right?: boolean;
  /** It is left out for a login without this scope. */
  scope?: Scope;
}

const LEAST_SHARE = 160;

interface TableProps<Row> {
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  empty: ComponentChildren;
}

/** A click anywhere in a row follows its link of class `row-link`, unless the click selected text. */
function openRow(event: MouseEvent): void {
  const target = event.target as Element;
  if (target.closest('a, button') || getSelection()?.toString()) return;
  target.closest('tr')?.querySelector<HTMLElement>('.row-link')?.click();
}

export function Table<Row>({ columns: all, rows, keyOf, empty }: TableProps<Row>) {
  const { can } = useApp();
  const columns = all.filter(({ scope }) => !scope || can(scope));
  if (rows.length === 0) return <>{empty}</>;
  return (
    <div class="scroller">
      <table style={{ minWidth: `${columns.reduce((sum, { width }) => sum + (width ?? LEAST_SHARE), 0)}px` }}>
        <thead>
          <tr>
            {columns.map(({ title, width, right }) => (
              <th key={title} scope="col" class={right ? 'right' : undefined} style={{ width: width && `${width}px` }}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody onClick={openRow}>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ title, cell, right }) => (
                <td key={title} class={right ? 'right' : undefined}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({ next }: { next: string | null }) {
  const { query, refined } = useApp();
  if (!next && !query.cursor) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {query.cursor && (
        <a class="button" href={refined({})}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={refined({ cursor: next })}>
          Next page
        </a>
      )}
    </nav>
  );
}

/** One page of a list whose cursor is kept in the address. */
export const PagedTable = <Row,>({
  reading,
  ...table
}: Omit<TableProps<Row>, 'rows'> & { reading: Reading<Page<Row>> }) => (
  <Card>
    <Loaded reading={reading}>
      {(page) => (
        <>
          <Table {...table} rows={page.items} />
          <Pager next={page.next_cursor} />
        </>
      )}
    </Loaded>
  </Card>
);
