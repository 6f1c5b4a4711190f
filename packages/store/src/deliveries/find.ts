import { type Attempt, type Delivery, isFinished, type Kind } from '@sendwell/core/delivery/model';
import { parseCarriedJson } from '@sendwell/core/json';
import type { DetailRow, LinkedRow } from '@sendwell/core/requests/views';
import { prepared, type Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { openAttempt, type StoredAttempt } from '../engine/excerpts.ts';
import { DELIVERY_COLUMNS } from './columns.ts';
import { readWaitingFacts } from './waiting.ts';

/** Names one delivery. Every read and write by a caller is scoped by its project and the kind that its API serves. */
export interface DeliveryRef {
  projectId: string;
  kind: Kind;
  id: string;
}

export interface FullDelivery extends Delivery {
  metadata: Record<string, unknown>;
  payload: Buffer;
}

const IS_REF = 'project_id = $1 AND kind = $2 AND id = $3';
const refValues = (ref: DeliveryRef) => [ref.projectId, ref.kind, ref.id];

/** Metadata is read as text, so that no number in it is rounded. */
export const METADATA_TEXT = `coalesce(metadata::text, '{}') AS metadata`;

export const withParsedMetadata = <Row extends { metadata: string }>(row: Row) => ({
  ...row,
  metadata: parseCarriedJson(row.metadata) as Record<string, unknown>,
});

// A succeeded delivery's last attempt did not fail, so most rows need no look-up.
export const ATTEMPT_ERROR = `CASE WHEN attempts_made > (status = 'succeeded')::int THEN (
  SELECT error FROM attempt WHERE delivery_id = delivery.id AND attempt.partition = delivery.partition AND NOT succeeded
  ORDER BY sequence DESC LIMIT 1) END AS attempt_error`;

// These statements are prepared, since planning one over all partitions takes far longer than running it.
const FIND_FULL = prepared(
  'find-full-delivery',
  `SELECT ${DELIVERY_COLUMNS}, ${METADATA_TEXT}, payload FROM delivery WHERE ${IS_REF}`,
);

export async function findFullDelivery(sql: Sql, ref: DeliveryRef): Promise<FullDelivery | undefined> {
  const [row] = await sql.query<Delivery & { metadata: string; payload: Buffer }>(FIND_FULL, refValues(ref));
  return row && withParsedMetadata(row);
}

/** A dedupe key that is refreshed for ever gathers attempts without end. */
const MAX_ATTEMPTS_SHOWN = 200;

const ATTEMPTS = prepared(
  'attempts',
  'SELECT * FROM delivery_attempt WHERE delivery_id = $1 AND sequence BETWEEN $2 AND $3 ORDER BY sequence',
);

/** The latest attempts, oldest first, as of the moment when `row` was read. */
export async function attemptsOf(
  { db, keyring }: Store,
  row: Pick<Delivery, 'id' | 'attempts_recorded'>,
): Promise<Attempt[]> {
  if (row.attempts_recorded === 0) return [];
  const rows = await db.query<StoredAttempt>(ATTEMPTS, [
    row.id,
    row.attempts_recorded - MAX_ATTEMPTS_SHOWN + 1,
    row.attempts_recorded,
  ]);
  return rows.map((each) => openAttempt(keyring, each));
}

const MAX_LINKS_SHOWN = 200;

// Sorted in an order that no index gives, so that the planner does not walk the primary key to find them.
const linked = (condition: string) =>
  `SELECT id, status, due_at FROM delivery WHERE ${condition} ORDER BY id || '' DESC LIMIT ${MAX_LINKS_SHOWN}`;

const REPLAYS = prepared('replays', linked('replayed_from = $1'));
const CALLBACKS = prepared('callbacks', linked('project_id = $1 AND kind = $2 AND metadata @> $3'));

async function callbacksOf(store: Store, row: Delivery): Promise<LinkedRow[]> {
  const { callbacks } = store.policyFor(row);
  // Only a delivery with `details` can have asked for any.
  if (!callbacks || callbacks.kind === row.kind || !row.details) return [];
  return store.db.query<LinkedRow>(CALLBACKS, [row.project_id, callbacks.kind, { [callbacks.key]: row.id }]);
}

const FIND_DETAIL = prepared(
  'find-detail',
  `SELECT ${DELIVERY_COLUMNS}, ${METADATA_TEXT}, ${ATTEMPT_ERROR} FROM delivery WHERE ${IS_REF}`,
);

export async function findDetail(store: Store, ref: DeliveryRef): Promise<DetailRow | undefined> {
  const { db } = store;
  const [row] = await db.query<Delivery & { metadata: string; attempt_error: string | null }>(
    FIND_DETAIL,
    refValues(ref),
  );
  if (!row) return undefined;
  const [attempts, replays, callbacks, waitingFacts] = await Promise.all([
    attemptsOf(store, row),
    isFinished(row.status) ? db.query<LinkedRow>(REPLAYS, [row.id]) : [],
    callbacksOf(store, row),
    readWaitingFacts(db, row),
  ]);
  return {
    ...withParsedMetadata(row),
    attempts,
    replays: replays.reverse(),
    callbacks: callbacks.reverse(),
    waitingFacts,
  };
}
