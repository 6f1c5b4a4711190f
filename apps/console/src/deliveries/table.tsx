// The columns of every list of deliveries, in the console and in the portal.
import type { RequestSummary } from '@sendwell/core/requests/objects';
import { useApp } from '../app/context.ts';
import { withoutHttps } from '../ui/format.ts';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, RowLink, Table } from '../ui/table.tsx';
import { Ago, Badge, Count, HttpStatus, Result, Url } from '../ui/values.tsx';
import { pathOfId } from './kinds.ts';

type Row = Pick<RequestSummary, 'status' | 'replayed' | 'test' | 'response_status' | 'attempt_count' | 'created_at'>;

/** The status first, then these columns, then the attempts and the age. `replayed` marks a delivery that has a replay. */
export const deliveryColumns = <Shown extends Row>(replayed: string, ...columns: Column<Shown>[]): Column<Shown>[] => [
  {
    title: 'Status',
    width: 126,
    cell: (row) => <Badge status={row.status} note={row.test ? 'Test' : row.replayed && replayed} />,
  },
  ...columns,
  { title: 'Attempts', width: 80, right: true, cell: (row) => <Count value={row.attempt_count} /> },
  CREATED_COLUMN,
];

const Target = ({ id, method, url, event_type }: RequestSummary) => (
  <RowLink href={useApp().href(pathOfId(id)!)} detail={event_type}>
    <span class="method">{method}</span> <Url url={withoutHttps(url)} />
  </RowLink>
);

export const TARGET_COLUMN: Column<RequestSummary> = { title: 'Destination', cell: (row) => <Target {...row} /> };

export const RESPONSE_COLUMN: Column<Row> = {
  title: 'Response',
  width: 84,
  cell: (row) => <HttpStatus code={row.response_status} />,
};

function noteOn({ status, error_message, response_status, attempt_count, scheduled_at }: RequestSummary) {
  // The other columns already show the attempts and the response's status.
  if (error_message)
    return error_message.replace(/^Gave up after .*?: /, '').replace(new RegExp(`^HTTP ${response_status} ?`), '');
  if (status !== 'scheduled') return null;
  return attempt_count > 0 ? (
    'Waiting for a retry'
  ) : (
    <>
      Due <Ago at={scheduled_at} />
    </>
  );
}

export const RESULT_COLUMN: Column<RequestSummary> = {
  title: 'Result',
  width: 210,
  cell: (row) => <Result code={row.response_status} note={noteOn(row)} />,
};

/** A short list on the page of something else, such as an endpoint. */
export const DeliveryTable = ({ rows, empty }: { rows: RequestSummary[]; empty: string }) => (
  <Table
    columns={deliveryColumns<RequestSummary>('Replayed', TARGET_COLUMN, RESPONSE_COLUMN)}
    rows={rows}
    keyOf={(row) => row.id}
    empty={<Empty title={empty} />}
  />
);
