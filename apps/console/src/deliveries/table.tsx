// The columns of the portal's lists of deliveries.
import type { RequestSummary } from '@sendwell/core/requests/objects';
import { type Column, CREATED_COLUMN } from '../ui/table.tsx';
import { Badge, Count, HttpStatus } from '../ui/values.tsx';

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

export const RESPONSE_COLUMN: Column<Row> = {
  title: 'Response',
  width: 84,
  cell: (row) => <HttpStatus code={row.response_status} />,
};
