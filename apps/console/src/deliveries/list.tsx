import type { RequestStatus, RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar, useFilters } from '../ui/filter-bar.tsx';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge, Count, HttpStatus } from '../ui/values.tsx';
import { BulkCancel, BulkReplay } from './bulk.tsx';
import { type Kind, KINDS, pathOfId } from './kinds.ts';

const UNFINISHED: RequestStatus[] = ['scheduled', 'queued', 'delivering'];
const STATUSES: RequestStatus[] = ['failed', ...UNFINISHED, 'succeeded', 'cancelled'];

function Target({ row: { id, method, url } }: { row: RequestSummary }) {
  return (
    <a class="row-link" href={useApp().href(pathOfId(id)!)} title={url}>
      <span class="method">{method}</span> {withoutHttps(url)}
    </a>
  );
}

function Result({ row }: { row: RequestSummary }) {
  if (row.error_message)
    return (
      <span class="muted" title={row.error_message}>
        {row.error_message.replace(/^Gave up after .*?: /, '')}
      </span>
    );
  if (row.status !== 'scheduled') return null;
  return (
    <span class="muted">
      {row.attempt_count > 0 ? (
        'Waiting for a retry'
      ) : (
        <>
          Due <Ago at={row.scheduled_at} />
        </>
      )}
    </span>
  );
}

export const DELIVERY_COLUMNS = {
  status: { title: 'Status', width: 116, cell: (row) => <Badge status={row.status} /> },
  target: { title: 'Destination', cell: (row) => <Target row={row} /> },
  response: { title: 'Response', width: 84, cell: (row) => <HttpStatus code={row.response_status} /> },
  result: { title: 'Note', width: 230, cell: (row) => <Result row={row} /> },
  attempts: { title: 'Attempts', width: 80, right: true, cell: (row) => <Count value={row.attempt_count} /> },
  queue: { title: 'Queue', width: 140, cell: (row) => <span title={row.queue}>{row.queue}</span> },
  created: { title: 'Created', width: 104, right: true, cell: (row) => <Ago at={row.created_at} /> },
} satisfies Record<string, Column<RequestSummary>>;

function BulkActions() {
  const filters = useFilters();
  const chosen = STATUSES.filter((status) => filters.status?.toLowerCase().includes(status));
  const unfinished = chosen.filter((status) => UNFINISHED.includes(status));
  return (
    <>
      {(chosen.length === 0 || unfinished.length > 0) && (
        <DialogButton dialog={<BulkCancel filter={filters} />}>
          Cancel {unfinished.join(' and ') || 'unfinished'}…
        </DialogButton>
      )}
      {unfinished.length === 0 && (
        <DialogButton
          primary={filters.status === 'failed'}
          dialog={<BulkReplay filter={{ status: 'failed', ...filters }} />}
        >
          Replay {chosen.join(' and ') || 'failed'}…
        </DialogButton>
      )}
    </>
  );
}

function Nothing({ kind }: { kind: Kind }) {
  const { href } = useApp();
  if (Object.keys(useFilters()).length > 0)
    return (
      <Empty title="Nothing matches these filters">
        <a href={href(kind.path)}>Clear the filters</a>
      </Empty>
    );
  return (
    <Empty title="Nothing here yet">
      {kind === KINDS.req && (
        <>
          <p>Send a first request with this project's API key:</p>
          <pre>{`curl ${location.origin}/v1/send/https://example.com/hook \\\n  -H "Authorization: Bearer $SENDWELL_API_KEY" -d 'hello'`}</pre>
        </>
      )}
    </Empty>
  );
}

type DeliveryPage = Page<RequestSummary> & { has_hidden_history?: boolean; history_retention_days?: number };

export function DeliveryList({ kind }: { kind: Kind }) {
  const { scoped, query, href } = useApp();
  const reading = useRead<DeliveryPage>(scoped(kind.path, query));
  const sibling = kind === KINDS.msg ? KINDS.mcb : kind === KINDS.mcb ? KINDS.msg : undefined;
  return (
    <>
      <Heading title={kind.title} about={kind.about}>
        {kind === KINDS.req && <BulkActions />}
        {sibling && (
          <a class="button" href={href(sibling.path)}>
            {sibling.title}
          </a>
        )}
      </Heading>
      <FilterBar statuses={STATUSES} labels={kind.filters} />
      <PagedTable
        reading={reading}
        columns={Object.values(DELIVERY_COLUMNS)}
        keyOf={(row) => row.id}
        empty={<Nothing kind={kind} />}
      />
      {reading.data?.has_hidden_history && (
        <p class="muted">
          The plan hides requests that ended more than {reading.data.history_retention_days} days ago.
        </p>
      )}
    </>
  );
}
