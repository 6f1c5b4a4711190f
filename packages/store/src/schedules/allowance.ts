import { utcMonth } from '@sendwell/core/time';
import { fromMs, prepared, type Sql } from '../sql.ts';

// The update changes nothing: it takes the row lock that every charge passes through.
const LOCK_ALLOWANCES = prepared(
  'lock-allowances',
  `INSERT INTO usage (project_id, month, used)
   SELECT id, ${fromMs('$2')}, 0 FROM project WHERE id = ANY ($1) AND monthly_requests IS NOT NULL ORDER BY id
   ON CONFLICT (project_id, month) DO UPDATE SET used = usage.used
   RETURNING project_id, (SELECT monthly_requests FROM project WHERE id = project_id) - used AS remaining`,
);

/** What each project with a monthly limit may still use. Nobody else can charge it until the transaction ends. */
export async function lockAllowances(sql: Sql, projectIds: string[], now: number): Promise<Map<string, number>> {
  const values = [projectIds, utcMonth(now).start];
  const rows = await sql.query<{ project_id: string; remaining: number }>(LOCK_ALLOWANCES, values);
  return new Map(rows.map((row) => [row.project_id, row.remaining]));
}
