// Callbacks are free of the plan, and so is one replay of each, so that a project at its limit can still recover from an
// outage of its receiver. Further replays are charged. Otherwise one callback would let a project send without limit.
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isBillable } from '@sendwell/core/delivery/model';
import { utcMonth } from '@sendwell/core/time';
import { fromMs, type Sql } from '../db/sql.ts';
import { IS_REPLAYED, lockReplays } from '../deliveries/replay-sources.ts';

const FREE_SOURCES = `
  SELECT FROM unnest($1::text[]) AS wanted, LATERAL (
    SELECT FROM record delivery WHERE id = wanted AND replayed_from IS NULL AND NOT (${IS_REPLAYED}) LIMIT 1
  ) AS source`;

// Callbacks are outside `max_unfinished`, so the offset keeps the estimate in unfinished.ts where it is. A row that has
// no offset yet gives up its limit, which makes the next request count the unfinished work.
const CHARGE = `
  INSERT INTO usage (project_id, month, used, allowed) SELECT id, ${fromMs('$2')}, $3, monthly_requests FROM project WHERE id = $1
  ON CONFLICT (project_id, month) DO UPDATE SET used = usage.used + excluded.used, allowed = excluded.allowed,
    unfinished_offset = usage.unfinished_offset - excluded.used,
    max_unfinished = CASE WHEN usage.unfinished_offset IS NOT NULL THEN usage.max_unfinished END`;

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
  await chargeMonth(sql, project_id, count, created_at);
}

/** Charges for deliveries of a kind that their insert does not charge for. It fails with `isOverPlan` past the monthly limit. */
export async function chargeMonth(sql: Sql, projectId: string, count: number, now: number): Promise<void> {
  if (count > 0) await sql.query(CHARGE, [projectId, utcMonth(now).start, count]);
}
