import type { Attempt, Delivery, Kind } from '@sendwell/core/delivery/model';
import { parseCarriedJson } from '@sendwell/core/json';
import type { DetailRow } from '@sendwell/core/requests/objects';
import type { Sql } from '../db/sql.ts';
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

export async function findFullDelivery(sql: Sql, ref: DeliveryRef): Promise<FullDelivery | undefined> {
  const [row] = await sql.query<Delivery & { metadata: string; payload: Buffer }>(
    `SELECT ${DELIVERY_COLUMNS}, ${METADATA_TEXT}, payload FROM delivery WHERE ${IS_REF}`,
    refValues(ref),
  );
  return row && withParsedMetadata(row);
}

/** A dedupe key that is refreshed for ever gathers attempts without end. */
const MAX_ATTEMPTS_SHOWN = 200;

/** The latest attempts, oldest first, as of the moment when `row` was read. */
export async function attemptsOf(
  { db, keyring }: Store,
  row: Pick<Delivery, 'id' | 'attempts_recorded'>,
): Promise<Attempt[]> {
  const rows = await db.query<StoredAttempt>(
    'SELECT * FROM delivery_attempt WHERE delivery_id = $1 AND sequence BETWEEN $2 AND $3 ORDER BY sequence',
    [row.id, row.attempts_recorded - MAX_ATTEMPTS_SHOWN + 1, row.attempts_recorded],
  );
  return rows.map((each) => openAttempt(keyring, each));
}

const MAX_REPLAYS_SHOWN = 200;

// Sorted in an order that no index gives, so that the planner does not walk the primary key to find them.
const REPLAYS = `
  SELECT id, status, due_at FROM delivery WHERE replayed_from = $1 ORDER BY id || '' DESC LIMIT ${MAX_REPLAYS_SHOWN}`;

const replaysOf = async (sql: Sql, id: string) =>
  (await sql.query<DetailRow['replays'][number]>(REPLAYS, [id])).reverse();

export async function findDetail(store: Store, ref: DeliveryRef): Promise<DetailRow | undefined> {
  const sql = store.db;
  const [row] = await sql.query<Delivery & { metadata: string }>(
    `SELECT ${DELIVERY_COLUMNS}, ${METADATA_TEXT} FROM delivery WHERE ${IS_REF}`,
    refValues(ref),
  );
  if (!row) return undefined;
  const [attempts, replays, waitingFacts] = await Promise.all([
    attemptsOf(store, row),
    replaysOf(sql, row.id),
    readWaitingFacts(sql, row),
  ]);
  return { ...withParsedMetadata(row), attempts, replays, waitingFacts };
}
