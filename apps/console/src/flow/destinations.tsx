import type { DestinationObject } from '@sendwell/core/queues/schemas';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, statusColumn } from '../ui/table.tsx';
import { Ago, HttpStatus } from '../ui/values.tsx';
import { BACKLOG_COLUMNS } from './backlog-columns.tsx';
import { DestinationLink, filterOfOrigin } from './destination-link.tsx';

function Trouble({
  row: { origin, health, held_since, last_probe_at, last_error, last_response_status },
}: {
  row: DestinationObject;
}) {
  const failures = useApp().href('/deliveries', { status: 'failing', ...filterOfOrigin(origin) });
  if (health === 'idle') return <span class="muted">It was held, and has no work left to try it with</span>;
  // The error stays on record after the destination has answered again.
  const hasAnswered = health === 'healthy' || (health === 'failing' && (last_response_status ?? 0) >= 300);
  return (
    <div class="lines">
      {hasAnswered || !last_error ? <HttpStatus code={last_response_status} /> : <span>{last_error}</span>}
      {held_since && (
        <small>
          Held <Ago at={held_since} />
          {last_probe_at && (
            <>
              , probed <Ago at={last_probe_at} />
            </>
          )}
        </small>
      )}
      {health !== 'healthy' && <a href={failures}>What is failing</a>}
    </div>
  );
}

export function Destinations() {
  const { scoped, query } = useApp();
  const reading = useRead<Page<DestinationObject>>(scoped('/destinations', query));
  const columns: Column<DestinationObject>[] = [
    statusColumn((row) => row.health, 'Health'),
    { title: 'Destination', cell: ({ origin }) => <DestinationLink origin={origin} /> },
    { title: 'Latest response', cell: (row) => <Trouble row={row} /> },
    ...BACKLOG_COLUMNS,
  ];
  return (
    <>
      <Heading
        title="Destinations"
        about="A destination that stops answering is held. Its work waits and uses no attempts until it answers again."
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
