import type { AuditEntry } from '@sendwell/core/projects/audit';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { IdLink } from '../deliveries/id-link.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { count, sentence } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { None, When } from '../ui/values.tsx';

function Who({ actor: { type, id, name } }: AuditEntry) {
  const { refined } = useApp();
  if (!id) return <>{sentence(type)}</>;
  return (
    <a href={refined({ actor_id: id })} title={id}>
      {name ?? `${sentence(type)} …${id.slice(-6)}`}
    </a>
  );
}

/** `getRequestPayload` reads "Read request payload". A call of /v2 is shown by its path. */
const describeAction = ({ action, method, path }: AuditEntry) =>
  path.startsWith('/v2/')
    ? `${method} ${path}`
    : sentence(action.replace(/^get/, 'read').replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`))
        .replace(' api ', ' API ')
        .replace(' qstash ', ' QStash ');

function Details({ details }: AuditEntry) {
  const filter = Object.entries(details.filter ?? {}).map(([name, value]) => `${name}=${String(value)}`);
  const text = [
    details.unconfirmed && 'Not confirmed',
    details.link_id && `With the link …${details.link_id.slice(-6)}`,
    details.count !== undefined && `${count(details.count)} changed`,
    (details.scopes ?? (details.filter ? filter : details.fields))?.join(', '),
  ]
    .filter(Boolean)
    .join(' · ');
  if (!text && !details.created_id) return <None />;
  return (
    <div class="lines">
      {details.created_id && <IdLink id={details.created_id} />}
      <span class="muted">{text}</span>
    </div>
  );
}

const COLUMNS: Column<AuditEntry>[] = [
  { title: 'Who', width: 170, cell: (entry) => <Who {...entry} /> },
  {
    title: 'Action',
    cell: (entry) => <span title={`${entry.method} ${entry.path}`}>{describeAction(entry)}</span>,
  },
  { title: 'Resource', width: 226, cell: ({ resource_id: id }) => (id ? <IdLink id={id} /> : <None />) },
  { title: 'Details', width: 226, cell: (entry) => <Details {...entry} /> },
  { title: 'When', width: 200, right: true, cell: (entry) => <When at={entry.created_at} /> },
];

export function AuditList() {
  const { scoped, query } = useApp();
  const reading = useRead<Page<AuditEntry>>(scoped('/audit', query));
  return (
    <>
      <Heading title="Audit" about="Who changed what, and who read which payload. Sends are not listed." />
      <FilterBar statuses={[]} labels={{ resource_id: 'Resource', actor_id: 'Key id or tenant' }} />
      <PagedTable
        reading={reading}
        columns={COLUMNS}
        keyOf={(entry) => entry.id}
        empty={<Empty title="Nothing has been changed or read yet" />}
      />
    </>
  );
}
