import { openResponse } from '@sendwell/core/delivery/kept-response';
import type { CancelReason, Delivery, Status } from '@sendwell/core/delivery/model';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { groupOf, type LaneWakeup, mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Query, Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { openAttempt, type StoredAttempt } from '../engine/excerpts.ts';
import { lockLimits, releaseHeads } from '../engine/groups.ts';
import { insertDeliveries } from '../engine/insert.ts';
import { insertOutcomes } from '../engine/outcome-sql.ts';
import { readResponses } from '../engine/responses.ts';
import { DELIVERY_COLUMNS, readDeliveries } from './columns.ts';
import { METADATA_TEXT, withParsedMetadata } from './find.ts';
import { IS_UNCLAIMED, isAt, lockInOrder } from './lock.ts';

interface Locked {
  location: string;
  id: string;
  status: Status;
  queue: string;
  group_key: string | null;
}

const locationsOf = (rows: Pick<Locked, 'location'>[]) => rows.map((row) => row.location);

const LOCK = `SELECT location, id, status, queue, group_key FROM (${lockInOrder('SELECT unnest($2::text[])')}) AS w WHERE cancel_reason IS NULL`;

const endCancelled = (locations: string) => `ended AS (
    DELETE FROM work WHERE ${isAt(locations)}
    RETURNING id, partition, project_id, queue, origin, created_at, due_at, started_at, last_started_at, attempts_made,
      attempts_recorded, response_status, 'cancelled'::delivery_status AS status, $3::text AS end_reason, NULL AS end_message,
      NULL::int AS duration_ms
  ) ${insertOutcomes('ended')}`;

// A running row is only marked. Whoever writes its result sees the mark.
const CANCEL = `
  WITH marked AS (
    UPDATE work SET cancel_reason = $3, updated_at = statement_timestamp() WHERE ${isAt('$2')}
  ), ${endCancelled('$1')}`;

const LAST_ATTEMPTS = `
  SELECT attempt.* FROM unnest($1::text[], $2::int[]) AS last(id, sequence), LATERAL (
    SELECT * FROM attempt WHERE delivery_id = last.id AND attempt.sequence = last.sequence LIMIT 1
  ) AS attempt`;

async function insertFollowUps(
  sql: Sql,
  { factory, keyring, policyFor }: Store,
  rows: (Delivery & { metadata: string })[],
) {
  const owing = rows.filter((row) => row.status === 'cancelled' && row.details && policyFor(row).afterCancel);
  if (owing.length === 0) return {};
  const attempts = await sql.query<StoredAttempt>(LAST_ATTEMPTS, [
    owing.map((row) => row.id),
    owing.map((row) => row.attempts_recorded),
  ]);
  const lastAttempt = new Map(attempts.map((attempt) => [attempt.delivery_id, openAttempt(keyring, attempt)]));
  const responses = await readResponses(
    sql,
    attempts.map((attempt) => attempt.delivery_id),
  );
  const callbacks = owing.flatMap((row) => {
    const kept = responses.get(row.id);
    return policyFor(row).afterCancel!(
      withParsedMetadata(row),
      lastAttempt.get(row.id),
      kept && openResponse(keyring, row.project_id, kept),
    ).map((spec) => factory.build(row.project_id, spec, row));
  });
  return insertDeliveries(sql, callbacks);
}

/** The callbacks of a request that was replaced and then cancelled during one attempt. Its claim has only the old ones. */
export async function callbacksOfReplaced(
  { db, clock, factory, policyFor }: Store,
  id: string,
  { status }: Settlement,
) {
  const rows = await readDeliveries<Delivery & { metadata: string }>(db, [id], `${DELIVERY_COLUMNS}, ${METADATA_TEXT}`);
  return rows.flatMap((row) => {
    const ended = { ...withParsedMetadata(row), status, finished_at: new Date(clock.now()) };
    const specs = policyFor(row).afterCancel?.(ended) ?? [];
    return specs.map((spec) => factory.build(row.project_id, spec, row));
  });
}

const CANCEL_IF_FREE = `WITH ${endCancelled(`ARRAY(
  SELECT locked.ctid FROM unnest($2::text[]) AS wanted(id), LATERAL (
    SELECT ctid FROM work WHERE ${IS_UNCLAIMED} AND project_id = $1 AND id = wanted.id FOR UPDATE SKIP LOCKED
  ) AS locked)`)}`;

/**
 * Cancels those that are waiting and that nobody has locked. It never waits, so it may be called at any point of the
 * lock order. It is only for deliveries that belong to no concurrency group and owe no callback.
 */
export const cancelIfFree = (projectId: string, ids: string[], reason: CancelReason): Query => [
  CANCEL_IF_FREE,
  [projectId, ids, reason],
];

export interface Cancellation {
  projectId: string;
  /** At most a few thousand, and of a kind that the caller may touch. */
  ids: string[];
  reason: CancelReason;
  /** Whether running rows are marked, so that they are not retried, or left alone. */
  running: 'mark' | 'skip';
}

/**
 * Cancels what can be cancelled, hands its groups over, stores the callbacks that this owes, and returns the rows that
 * it changed. Call it in a transaction.
 */
export async function cancelDeliveries(
  sql: Sql,
  store: Store,
  { projectId, ids, reason, running }: Cancellation,
): Promise<{ rows: Delivery[]; wakeups: Wakeups }> {
  await sql.query(...lockLimits([projectId]));
  const locked = await sql.query<Locked>(LOCK, [projectId, ids]);
  const waiting = locked.filter((row) => row.status !== 'delivering');
  const marked = running === 'mark' ? locked.filter((row) => row.status === 'delivering') : [];
  if (waiting.length + marked.length === 0) return { rows: [], wakeups: {} };

  const groups = waiting.flatMap(({ queue, group_key }) =>
    group_key === null ? [] : groupOf({ project_id: projectId, queue }, group_key),
  );
  const [, lanes, rows] = await Promise.all([
    sql.query(CANCEL, [locationsOf(waiting), locationsOf(marked), reason]),
    groups.length > 0 ? sql.query<LaneWakeup>(...releaseHeads(groups)) : [],
    readDeliveries<Delivery & { metadata: string }>(
      sql,
      [...waiting, ...marked].map((row) => row.id),
      `${DELIVERY_COLUMNS}, ${METADATA_TEXT}`,
    ),
  ]);
  return { rows, wakeups: mergeWakeups([{ lanes }, await insertFollowUps(sql, store, rows)]) };
}
