import { overPlan, type ApiError, type PlanLimit } from '@sendwell/core/errors';
import { iso, utcMonth } from '@sendwell/core/time';
import { violates } from '../db/errors.ts';
import { fromMs, type Query, type Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { raiseAlerts } from '../engine/raise-alerts.ts';
import { measureUnfinished } from '../engine/unfinished.ts';

// A flood of refused calls must not become a flood of writes, so an alert that is waiting already is not raised again.
const USAGE = `
  SELECT (SELECT coalesce(sum(used), 0)::int8 FROM usage WHERE project_id = $1 AND month = $2) AS used,
    monthly_requests AS limit, max_unfinished IS NOT NULL AS limits_unfinished,
    (SELECT ARRAY(SELECT subject FROM alert_cause WHERE project_id = $1 AND type = 'plan.exhausted' AND unsent > 0)
     FROM alert_setting WHERE project_id = $1) AS waiting_alerts
  FROM project WHERE id = $1`;

interface Usage {
  used: number;
  limit: number | null;
  limits_unfinished?: boolean;
  /** The limits whose `plan.exhausted` alert has yet to be sent. Null without an alert URL. */
  waiting_alerts?: string[] | null;
}

const selectUsage = async (sql: Sql, projectId: string, now: number): Promise<Usage> =>
  (await sql.query<Usage>(USAGE, [projectId, new Date(utcMonth(now).start)]))[0] ?? { used: 0, limit: 0 };

/** This month's use and its limit, both read afresh. */
export async function readUsage(sql: Sql, projectId: string, now: number) {
  const { used, limit } = await selectUsage(sql, projectId, now);
  return { used, limit };
}

/** The estimate of unfinished work has no room. A fresh count may find some. */
export const isOverUnfinished = (error: unknown) => violates(error, 'usage_within_unfinished');

export const isOverPlan = (error: unknown) => violates(error, 'usage_within_plan') || isOverUnfinished(error);

/** Charges for deliveries that their insert does not charge for, and that do not count as unfinished work. */
export const chargeMonth = (projectId: string, count: number, now: number): Query => [
  `SELECT charge($1, ${fromMs('$2')}, $3, false)`,
  [projectId, utcMonth(now).start, count],
];

/** Work may have finished since it was last counted. So if `write` meets that limit, it counts, and tries once more. */
export async function withRecount<Result>(
  { db, clock }: Store,
  projectId: string,
  wanted: number,
  write: () => Promise<Result>,
): Promise<Result> {
  try {
    return await write();
  } catch (error) {
    if (!isOverUnfinished(error)) throw error;
    const room = await measureUnfinished(db, projectId, wanted, clock.now());
    if (room && room.used >= room.limit) throw error;
    return write();
  }
}

/**
 * Call it outside the transaction that was refused, because it also raises the alert `plan.exhausted`. Work that
 * `isFree` of the monthly limit can only have met the limit on unfinished work.
 */
export async function planLimitError(
  sql: Sql,
  projectId: string,
  requested: number,
  now: number,
  { isFree = false } = {},
): Promise<ApiError> {
  const { used, limit, limits_unfinished, waiting_alerts } = await selectUsage(sql, projectId, now);
  const fitsMonth = isFree || limit === null || used + requested <= limit;
  const unfinished = fitsMonth && limits_unfinished && (await measureUnfinished(sql, projectId, 0, now));
  const details: PlanLimit = unfinished
    ? { resource: 'max_unfinished', ...unfinished, requested, resets_at: null }
    : { resource: 'monthly_requests', used, limit: limit ?? used, requested, resets_at: iso(utcMonth(now).end) };

  const { resource, resets_at } = details;
  if (waiting_alerts && !waiting_alerts.includes(resource)) {
    const facts = { resource, limit: details.limit, resets_at };
    await raiseAlerts(sql, [{ project_id: projectId, type: 'plan.exhausted', subject: resource, facts }]);
  }
  const message = unfinished
    ? `The plan allows ${unfinished.limit} unfinished requests, and there are ${unfinished.used}. Let some finish, or cancel some`
    : `The plan allows ${limit} requests a month, and ${used} are used`;
  return overPlan(message, details);
}
