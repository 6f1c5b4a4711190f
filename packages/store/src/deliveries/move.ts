import type { Delivery } from '@sendwell/core/delivery/model';
import { fromMs, type Sql } from '../sql.ts';
import { DELIVERY_COLUMNS, IS_WAITING, waitingStatus } from './columns.ts';
import { type DeliveryRef, IS_REF, refValues } from './find.ts';

const DUE_AT = `greatest(${fromMs('$4')}, statement_timestamp())`;

// One that is retrying keeps its place in an ordered queue.
const MOVE = `
  UPDATE delivery SET
    scheduled_at = coalesce(${fromMs('$4')}, statement_timestamp()), scheduled_as = $5, due_at = ${DUE_AT},
    first_due_at = CASE WHEN attempts_made = 0 THEN ${DUE_AT} ELSE first_due_at END,
    status = ${waitingStatus(DUE_AT)}, updated_at = statement_timestamp()
  WHERE ${IS_REF} AND ${IS_WAITING}
  RETURNING ${DELIVERY_COLUMNS}`;

/** Gives a waiting delivery another time, by default now. Undefined if it is not waiting. */
export async function moveIfWaiting(sql: Sql, ref: DeliveryRef, to: { scheduled_at?: number; scheduled_as?: string }) {
  return (await sql.query<Delivery>(MOVE, [...refValues(ref), to.scheduled_at, to.scheduled_as]))[0];
}
