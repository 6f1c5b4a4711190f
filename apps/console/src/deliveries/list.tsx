import type { RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { QSTASH_FILTERS } from '../qstash/filters.ts';
import { PublishButtons } from '../qstash/publish.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { sentence } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { None } from '../ui/values.tsx';
import { BulkActions, STATUSES } from './bulk.tsx';
import { ALL_KINDS, type Kind, KINDS } from './kinds.ts';
import { SendRequest, SendRequests } from './send.tsx';
import { deliveryColumns, RESULT_COLUMN, TARGET_COLUMN } from './table.tsx';

const FirstRequest = () => (
  <>
    <p>Send a first request with this project's API key:</p>
    <pre>{`curl ${location.origin}/v1/send/https://example.com/hook \\\n  -H "Authorization: Bearer $SENDWELL_API_KEY" -d 'hello'`}</pre>
  </>
);

type Row = RequestSummary & { kind?: string };

const KIND_COLUMN: Column<Row> = { title: 'Kind', width: 140, cell: (row) => sentence(row.kind!) };

/** The queue of an endpoint's request only repeats the id of that endpoint. */
const QUEUE_COLUMN: Column<Row> = {
  title: 'Queue',
  width: 150,
  cell: (row) => (row.endpoint_id ? <None /> : row.queue),
};

function columnsOf(kind: Kind): Column<Row>[] {
  const more = kind === ALL_KINDS ? [KIND_COLUMN] : kind.noun === 'callback' ? [] : [QUEUE_COLUMN];
  return deliveryColumns<Row>('Replayed', TARGET_COLUMN, RESULT_COLUMN, ...more);
}

/** The list that each one links to, because the menu has no room for it. */
const SIBLINGS = new Map<Kind, Kind>([
  [KINDS.req, ALL_KINDS],
  [KINDS.msg, KINDS.mcb],
  [KINDS.mcb, KINDS.msg],
]);

/** The kinds that the API lists at a path of their own. */
const OWN_PATHS = new Map<Kind, string>([
  [KINDS.req, '/requests'],
  [KINDS.msg, '/qstash/messages'],
]);

type DeliveryPage = Page<RequestSummary> & { has_hidden_history?: boolean; history_retention_days?: number };

export function DeliveryList({ kind }: { kind: Kind }) {
  const { scoped, query, href } = useApp();
  const ownPath = OWN_PATHS.get(kind);
  const reading = useRead<DeliveryPage>(
    ownPath ? scoped(ownPath, query) : scoped('/deliveries', { ...query, kind: kind.name }),
  );
  const hasBulkActions = kind.name && !Object.keys(query).some((name) => name in QSTASH_FILTERS);
  const sibling = SIBLINGS.get(kind);
  return (
    <>
      <Heading title={kind.title} about={kind.about}>
        {sibling && (
          <a class="button" href={href(sibling.path)}>
            {sibling.title}
          </a>
        )}
        {kind === KINDS.req && (
          <>
            <DialogButton scope="send" dialog={<SendRequest />}>
              Send a request…
            </DialogButton>
            <DialogButton scope="send" dialog={<SendRequests />}>
              Batch…
            </DialogButton>
          </>
        )}
        {kind === KINDS.msg && (
          <>
            <a class="button" href={href('/dead-messages')}>
              Dead letters
            </a>
            <PublishButtons />
          </>
        )}
        {hasBulkActions && <BulkActions kind={kind} rows={reading.data?.items ?? []} />}
      </Heading>
      <FilterBar statuses={STATUSES} labels={kind.filters} />
      <PagedTable
        reading={reading}
        columns={columnsOf(kind)}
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
