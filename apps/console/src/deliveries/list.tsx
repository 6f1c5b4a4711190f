import type { RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { sentence, withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Ago, Badge, Count, HttpStatus } from '../ui/values.tsx';
import { BulkActions, STATUSES } from './bulk.tsx';
import { ALL_KINDS, type Kind, KINDS, pathOfId } from './kinds.ts';
import { SendRequest } from './send.tsx';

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
  status: {
    title: 'Status',
    width: 126,
    cell: (row) => <Badge status={row.status} note={row.replayed && 'Replayed'} />,
  },
  target: { title: 'Destination', cell: (row) => <Target row={row} /> },
  response: { title: 'Response', width: 84, cell: (row) => <HttpStatus code={row.response_status} /> },
  result: { title: 'Note', width: 200, wrap: true, cell: (row) => <Result row={row} /> },
  attempts: { title: 'Attempts', width: 80, right: true, cell: (row) => <Count value={row.attempt_count} /> },
  queue: { title: 'Queue', width: 130, cell: (row) => <span title={row.queue}>{row.queue}</span> },
  created: { title: 'Created', width: 104, right: true, cell: (row) => <Ago at={row.created_at} /> },
} satisfies Record<string, Column<RequestSummary>>;

const FirstRequest = () => (
  <>
    <p>Send a first request with this project's API key:</p>
    <pre>{`curl ${location.origin}/v1/send/https://example.com/hook \\\n  -H "Authorization: Bearer $SENDWELL_API_KEY" -d 'hello'`}</pre>
  </>
);

const KIND_COLUMN: Column<RequestSummary & { kind?: string }> = {
  title: 'Kind',
  width: 140,
  cell: (row) => sentence(row.kind!),
};

/** The list that each one links to, because the menu has no room for it. */
const SIBLINGS = new Map<Kind, Kind>([
  [KINDS.req, ALL_KINDS],
  [KINDS.msg, KINDS.mcb],
  [KINDS.mcb, KINDS.msg],
]);

type DeliveryPage = Page<RequestSummary> & { has_hidden_history?: boolean; history_retention_days?: number };

export function DeliveryList({ kind }: { kind: Kind }) {
  const { scoped, query, href } = useApp();
  const reading = useRead<DeliveryPage>(
    kind === KINDS.req ? scoped('/requests', query) : scoped('/deliveries', { ...query, kind: kind.name }),
  );
  const sibling = SIBLINGS.get(kind);
  const columns = { ...DELIVERY_COLUMNS, ...(kind === ALL_KINDS && { queue: KIND_COLUMN }) };
  return (
    <>
      <Heading title={kind.title} about={kind.about}>
        {sibling && (
          <a class="button" href={href(sibling.path)}>
            {sibling.title}
          </a>
        )}
        {kind === KINDS.req && (
          <DialogButton scope="send" dialog={<SendRequest />}>
            Send a request…
          </DialogButton>
        )}
        {kind.name && <BulkActions kind={kind} rows={reading.data?.items ?? []} />}
      </Heading>
      <FilterBar statuses={STATUSES} labels={kind.filters} />
      <PagedTable
        reading={reading}
        columns={Object.values(columns)}
        keyOf={(row) => row.id}
        empty={<Empty title="Nothing here yet">{kind === KINDS.req && <FirstRequest />}</Empty>}
      />
      {reading.data?.has_hidden_history && (
        <p class="muted">
          The plan hides requests that ended more than {reading.data.history_retention_days} days ago.
        </p>
      )}
    </>
  );
}
