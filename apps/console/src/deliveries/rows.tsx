// The rows of every list of deliveries in the console.
import type { RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { plural, sentence, withoutHttps } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, RowLink, Table } from '../ui/table.tsx';
import { Ago, Badge, HttpStatus, Url } from '../ui/values.tsx';
import { DeliveryActions } from './actions.tsx';
import { BulkActions } from './bulk.tsx';
import type { Filter } from './filters.ts';
import { NOUNS, pathOfId } from './kinds.ts';

type Props = { row: RequestSummary };

/** Work that waits after a failed attempt must not look as if all were well. */
export const shownStatus = ({ status, failing }: RequestSummary) =>
  failing && status !== 'failed' ? 'failing' : status;

/** The URL of a job or an alert says little, so they go by what they do. */
export function nameOf({ kind, operation_id, metadata }: RequestSummary) {
  return kind === 'alert' ? String(metadata.type) : (operation_id ?? undefined);
}

export function Origin({ row: { kind, belongs_to, event_type, endpoint_id, endpoint_name, queue } }: Props) {
  const { href } = useApp();
  const linkTo = (id: string, text: string) => <a href={href(pathOfId(id)!)}>{text}</a>;
  const owner = belongs_to?.type === 'event' && event_type ? event_type : `its ${belongs_to?.type}`;
  return (
    <span class="origin">
      {sentence(NOUNS[kind])}
      {belongs_to && <> of {linkTo(belongs_to.id, owner)}</>}
      {endpoint_id && <> to {linkTo(endpoint_id, endpoint_name ?? 'its endpoint')}</>}
      {kind === 'request' && !endpoint_id && queue !== 'default' && ` in the queue ${queue}`}
    </span>
  );
}

const Name = ({ row }: Props) => (
  <RowLink href={useApp().href(`/deliveries/${row.id}`)} detail={<Origin row={row} />}>
    {nameOf(row) ?? (
      <>
        <span class="method">{row.method}</span> <Url url={withoutHttps(row.url)} />
      </>
    )}
  </RowLink>
);

/** The line below already says how many attempts there were. */
const reasonOf = ({ error_message, last_error }: RequestSummary) =>
  error_message?.replace(/^Gave up after .*?: /, '') ?? last_error;

function Result({ row }: Props) {
  const { failing, response_status, attempt_count, status, next_attempt_at } = row;
  return (
    <div class="lines result">
      {failing ? <span>{reasonOf(row)}</span> : response_status && <HttpStatus code={response_status} />}
      <small>
        {attempt_count > 0 && plural(attempt_count, 'attempt')}
        {status === 'scheduled' && (
          <>
            {attempt_count > 0 ? ', the next' : 'Due'} <Ago at={next_attempt_at} />
          </>
        )}
      </small>
    </div>
  );
}

export const DELIVERY_COLUMNS: Column<RequestSummary>[] = [
  {
    title: 'Status',
    width: 122,
    cell: (row) => <Badge status={shownStatus(row)} note={row.test ? 'Test' : row.replayed && 'Replayed'} />,
  },
  { title: 'Delivery', cell: (row) => <Name row={row} /> },
  { title: 'Result', width: 230, cell: (row) => <Result row={row} /> },
  { ...CREATED_COLUMN, width: 92 },
  {
    title: 'Actions',
    scope: 'manage',
    width: 208,
    right: true,
    cell: (row) => (
      <div class="row-actions">
        <DeliveryActions delivery={row} />
      </div>
    ),
  },
];

/** The latest deliveries of something else, such as an endpoint, on its page. */
export function DeliveriesCard({ title, filter, empty }: { title: string; filter: Filter; empty: string }) {
  const { scoped, href } = useApp();
  const links = (
    <span>
      <a href={href('/deliveries', { ...filter, status: 'failing' })}>Failing</a> ·{' '}
      <a href={href('/deliveries', filter)}>All</a>
    </span>
  );
  return (
    <Card title={title} aside={links}>
      <Loaded reading={useRead<Page<RequestSummary>>(scoped('/deliveries', { ...filter, limit: 20 }))}>
        {({ items }) => (
          <>
            <div class="bulk">{items.length > 0 && <BulkActions filter={filter} />}</div>
            <Table columns={DELIVERY_COLUMNS} rows={items} keyOf={({ id }) => id} empty={<Empty title={empty} />} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
