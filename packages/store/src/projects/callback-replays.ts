// Callbacks are free of the plan, and so is one replay of each, so that a project at its limit can still recover from an
// outage of its receiver. Further replays are charged. Otherwise one callback would let a project send without limit.
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isBillable } from '@sendwell/core/delivery/model';
import type { Sql } from '../db/sql.ts';
import { IS_REPLAYED, lockReplays } from '../deliveries/replay-sources.ts';
import { chargeMonth } from './usage.ts';

const FREE_SOURCES = `
  SELECT FROM unnest($1::text[]) AS wanted, LATERAL (
    SELECT FROM record delivery WHERE id = wanted AND replayed_from IS NULL AND NOT (${IS_REPLAYED}) LIMIT 1
  ) AS source`;

/**
 * Charges for the callbacks among these replays of one project. Call it in the transaction that stores them, before the
 * insert. It fails with `isOverPlan` past the monthly limit.
 */
export async function chargeCallbackReplays(sql: Sql, replays: NewDelivery[]): Promise<void> {
  const callbacks = replays.filter(({ kind }) => !isBillable(kind));
  if (callbacks.length === 0) return;
  const { project_id, created_at } = callbacks[0]!;
  await lockReplays(sql, project_id);
  const free = await sql.query(FREE_SOURCES, [[...new Set(callbacks.map((each) => each.replayed_from))]]);
  const count = callbacks.length - free.length;
  if (count > 0) await sql.query(...chargeMonth(project_id, count, created_at));
}
