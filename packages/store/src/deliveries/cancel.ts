import type { DeliveryFactory } from '@sendwell/core/delivery/factory';
import type { Attempt, CancelReason, Delivery } from '@sendwell/core/delivery/model';
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { callbacksFor, type CallbackUrls } from '@sendwell/core/requests/callbacks';
import type { Sql } from '../sql.ts';
import { DELIVERY_COLUMNS, IS_WAITING, wakeupsAfterChange } from './columns.ts';
import { METADATA_TEXT, withParsedMetadata } from './find.ts';
import { insertDeliveries } from './insert.ts';

// A running row is only marked: whoever records its result sees the mark. Rows are locked in the recorder's order.
const CANCEL = `
  UPDATE delivery SET
    status = CASE WHEN ${IS_WAITING} THEN 'cancelled' ELSE status END,
    finished_at = CASE WHEN ${IS_WAITING} THEN statement_timestamp() END,
    end_reason = CASE WHEN ${IS_WAITING} THEN $3 END,
    cancel_reason = CASE WHEN status = 'delivering' THEN $3 END,
    updated_at = statement_timestamp()
  WHERE id = ANY (ARRAY(
    SELECT locked.id FROM unnest($2::text[]) AS wanted(id), LATERAL (
      SELECT id, project_id, status, cancel_reason FROM delivery WHERE id = wanted.id FOR UPDATE
    ) AS locked
    WHERE project_id = $1 AND cancel_reason IS NULL AND (${IS_WAITING} OR ($4 AND status = 'delivering'))))
  RETURNING ${DELIVERY_COLUMNS}`;

const LAST_ATTEMPTS = `
  SELECT attempt.* FROM unnest($1::text[], $2::int[]) AS last(id, sequence)
  JOIN attempt ON delivery_id = last.id AND attempt.sequence = last.sequence`;

const METADATA = `SELECT id, ${METADATA_TEXT} FROM delivery WHERE id = ANY ($1)`;

async function insertCallbacks(sql: Sql, factory: DeliveryFactory, rows: Delivery[]): Promise<Wakeups> {
  const owing = rows.filter((row) => row.kind === 'request' && row.status === 'cancelled' && row.details);
  if (owing.length === 0) return {};
  const attempts = await sql.query<Attempt & { delivery_id: string }>(LAST_ATTEMPTS, [
    owing.map((row) => row.id),
    owing.map((row) => row.attempts_recorded),
  ]);
  const lastAttempt = new Map(attempts.map((attempt) => [attempt.delivery_id, attempt]));
  const texts = await sql.query<{ id: string; metadata: string }>(METADATA, [owing.map((row) => row.id)]);
  const metadata = new Map(texts.map(withParsedMetadata).map((row) => [row.id, row.metadata]));
  const callbacks = owing.flatMap((row) =>
    callbacksFor({ ...row, metadata: metadata.get(row.id)! }, row.details as CallbackUrls, lastAttempt.get(row.id)).map(
      (spec) => factory.build(row.project_id, spec),
    ),
  );
  return insertDeliveries(sql, callbacks);
}

export interface Cancellation {
  projectId: string;
  /** At most a few thousand, and of a kind that the caller may touch. */
  ids: string[];
  reason: CancelReason;
  /** Whether running rows are marked, so that they are not retried, or left alone. */
  running: 'mark' | 'skip';
}

/** Cancels what can be, with the callbacks that this owes, and returns the rows it changed. Call it in a transaction. */
export async function cancelDeliveries(
  sql: Sql,
  factory: DeliveryFactory,
  { projectId, ids, reason, running }: Cancellation,
) {
  const rows = await sql.query<Delivery>(CANCEL, [projectId, ids.toSorted(), reason, running === 'mark']);
  return { rows, wakeups: mergeWakeups([wakeupsAfterChange(rows), await insertCallbacks(sql, factory, rows)]) };
}
