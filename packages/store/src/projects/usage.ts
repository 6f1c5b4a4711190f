import { overPlan, type ApiError } from '@sendwell/core/errors';
import { iso, utcMonth } from '@sendwell/core/time';
import { violates } from '../errors.ts';
import type { Sql } from '../sql.ts';

/** This month's use and its limit, both read afresh. */
export async function readUsage(sql: Sql, projectId: string, now: number) {
  const [row] = await sql.query<{ used: number; limit: number | null }>(
    `SELECT coalesce(used, 0) AS used, monthly_requests AS limit
     FROM project LEFT JOIN usage ON project_id = id AND month = $2 WHERE id = $1`,
    [projectId, new Date(utcMonth(now).start)],
  );
  return row ?? { used: 0, limit: 0 };
}

export const isOverPlan = (error: unknown) => violates(error, 'usage_within_plan');

/** The 429 for a charge that the plan refused. */
export async function monthlyLimitError(
  sql: Sql,
  projectId: string,
  requested: number,
  now: number,
): Promise<ApiError> {
  const { used, limit } = await readUsage(sql, projectId, now);
  return overPlan(`The plan allows ${limit} requests a month, and ${used} are used`, {
    resource: 'monthly_requests',
    used,
    limit: limit ?? used,
    requested,
    resets_at: iso(utcMonth(now).end),
  });
}
