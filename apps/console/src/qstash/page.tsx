import type { ComponentChildren } from 'preact';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { FilterBar } from '../ui/filter-bar.tsx';
import { Heading } from '../ui/layout.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';

const TABS = { '/qstash': 'Queues', '/qstash-groups': 'URL groups', '/qstash-flow': 'Flow control' };

interface Props<Row> {
  tab: keyof typeof TABS;
  title: string;
  about: ComponentChildren;
  /** The path of the list in the API. */
  path: string;
  columns: Column<Row>[];
  keyOf: (row: Row) => string;
  empty: ComponentChildren;
  /** The page's buttons. */
  children: ComponentChildren;
}

/** One of the lists of what messages pass through. */
export function SetupPage<Row>({ tab, title, about, path, children, ...table }: Props<Row>) {
  const { scoped, query, href } = useApp();
  return (
    <>
      <Heading parent={['Queues', '/flow']} title={title} about={about}>
        {children}
      </Heading>
      <FilterBar statuses={[]} labels={{ q: 'Name' }}>
        <nav class="choices" aria-label="QStash">
          {Object.entries(TABS).map(([to, label]) => (
            <a key={to} href={href(to)} aria-current={to === tab || undefined}>
              {label}
            </a>
          ))}
        </nav>
      </FilterBar>
      <PagedTable reading={useRead<Page<Row>>(scoped(path, query))} {...table} />
    </>
  );
}
