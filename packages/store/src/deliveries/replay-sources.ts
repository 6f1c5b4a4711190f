import type { Delivery } from '@sendwell/core/delivery/model';
import { lock, type Sql } from '../db/sql.ts';
import { DELIVERY_COLUMNS } from './columns.ts';
import { type FullDelivery, METADATA_TEXT, withParsedMetadata } from './find.ts';

/** One look-up for each row. As EXISTS it could be planned as a join with all replays. */
export const IS_REPLAYED = `(
  SELECT true FROM record replay WHERE replay.replayed_from = delivery.id ORDER BY replay.replayed_from LIMIT 1) IS TRUE`;

/** The deliveries of `delivery`'s event to its endpoint, as `other`. */
export const OF_SAME_EVENT =
  'FROM delivery other WHERE other.event_id = delivery.event_id AND other.queue = delivery.queue';

/** It failed, but another delivery has brought its event to its endpoint, or is about to. */
export const IS_MADE_GOOD = `CASE WHEN event_id IS NOT NULL AND status = 'failed' THEN (
  SELECT true ${OF_SAME_EVENT} AND other.status NOT IN ('failed', 'cancelled') LIMIT 1) END IS TRUE`;

const unreplayed = (skip: string) => `
  SELECT source.* FROM unnest($1::text[]) WITH ORDINALITY AS wanted(wanted_id, number), LATERAL (
    SELECT ${DELIVERY_COLUMNS}, ${METADATA_TEXT}, payload FROM delivery WHERE id = wanted_id AND NOT (${IS_REPLAYED})
      AND NOT (${IS_MADE_GOOD})      AND (${skip}) IS NOT TRUE LIMIT 1
  ) AS source ORDER BY number`;

/** Whoever relies on `IS_REPLAYED` for a write takes this first. */
export const lockReplays = (sql: Sql, projectId: string) => lock(sql, `replay ${projectId}`);

/** Those of these that have no replay and do not meet `skip`, in order. No other bulk call gets them before this transaction ends. */
export async function lockUnreplayed(
  sql: Sql,
  projectId: string,
  ids: string[],
  skip = 'false',
): Promise<FullDelivery[]> {
  await lockReplays(sql, projectId);
  const rows = await sql.query<Delivery & { metadata: string; payload: Buffer }>(unreplayed(skip), [ids]);
  return rows.map(withParsedMetadata);
}

const REPLAYS_AMONG = `
  SELECT count(*) FROM unnest($1::text[]) AS wanted, LATERAL (
    SELECT replayed_from FROM record WHERE id = wanted LIMIT 1
  ) AS found WHERE replayed_from IS NOT NULL`;

/** How many of these deliveries are replays themselves. */
export const countReplays = async (sql: Sql, ids: string[]) =>
  (await sql.query<{ count: number }>(REPLAYS_AMONG, [ids]))[0]!.count;
