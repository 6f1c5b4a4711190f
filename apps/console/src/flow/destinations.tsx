import type { DestinationObject } from '@sendwell/core/queues/schemas';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge, HttpStatus } from '../ui/values.tsx';
import { BACKLOG_COLUMNS } from './backlog-columns.tsx';

function Trouble({
  row: { health, held_since, last_probe_at, last_error, last_response_status },
}: {
  row: DestinationObject;
}) {
  if (health === 'idle') return <span class="muted">It was held, and has no work left to try it with</span>;
  // The error stays on record after the destination has answered again.
  const hasAnswered = health === 'healthy' || (health === 'failing' && (last_response_status ?? 0) >= 300);
  if (hasAnswered || !last_error) return <HttpStatus code={last_response_status} />;
  return (
    <div class="lines">
      <span title={last_error}>{last_error}</span>
      {held_since && (
        <small>
          Held <Ago at={held_since} />, probed <Ago at={last_probe_at} />
        </small>
      )}
    </div>
  );
}

export function Destinations() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<DestinationObject>>(scoped('/destinations', query));
  const columns: Column<DestinationObject>[] = [
    // The API calls a destination healthy even while it answers 401.
    {
      title: 'State',
      width: 120,
      cell: ({ health }) => <Badge status={health === 'healthy' ? 'answering' : health} />,
    },
    {
      title: 'Destination',
      cell: ({ origin }) => (
        <a class="row-link" href={href('/deliveries', { host: URL.parse(origin)?.host })} title={origin}>
          {withoutHttps(origin)}
        </a>
      ),
    },
    { title: 'Latest answer', wrap: true, cell: (row) => <Trouble row={row} /> },
    ...BACKLOG_COLUMNS,
  ];
  return (
    <>
      <Heading
        title="Destinations"
        about="One that stops answering is held: its work waits, spending no attempts, until a probe gets through."
      />
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(row) => row.origin}
        empty={<Empty title="No destination was tried lately or has work due" />}
      />
    </>
  );
}
