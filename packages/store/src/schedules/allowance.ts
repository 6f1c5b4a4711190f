import type { FactsOf } from '@sendwell/core/alerts/built-in';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { iso, utcMonth } from '@sendwell/core/time';
import { fromMs, prepared, type Sql } from '../db/sql.ts';
import { measureUnfinished } from '../engine/unfinished.ts';

// The update changes nothing: it takes the row lock that every charge under a plan passes through.
const LOCK_ALLOWANCES = prepared(
  'lock-allowances',
  `WITH locked AS (
     INSERT INTO usage (project_id, month, used)
     SELECT id, ${fromMs('$2')}, 0 FROM project
     WHERE id = ANY ($1) AND (monthly_requests IS NOT NULL OR max_unfinished IS NOT NULL) ORDER BY id
     ON CONFLICT (project_id, month, part) DO UPDATE SET used = usage.used
     RETURNING project_id, used
   )
   SELECT project_id, monthly_requests, max_unfinished, used + (
     SELECT coalesce(sum(used), 0)::int8 FROM usage WHERE project_id = id AND month = ${fromMs('$2')} AND part > 0
   ) AS used FROM locked JOIN project ON id = project_id`,
);

interface Locked {
  project_id: string;
  used: number;
  monthly_requests: number | null;
  max_unfinished: number | null;
}

/** What a project may still add, under the tighter of its limits. */
export interface Allowance {
  remaining: number;
  tightest: FactsOf<'plan.exhausted'>;
}

/** The allowances of those of the deliveries' projects that have limits. Nobody else can charge them until the commit. */
export async function lockAllowances(sql: Sql, deliveries: NewDelivery[]): Promise<Map<string, Allowance>> {
  const now = deliveries[0]!.created_at;
  const month = utcMonth(now);
  const projectIds = [...new Set(deliveries.map((each) => each.project_id))];
  const allowances = new Map<string, Allowance>();
  for (const row of await sql.query<Locked>(LOCK_ALLOWANCES, [projectIds, month.start])) {
    const { project_id, monthly_requests: limit } = row;
    if (limit !== null) {
      const tightest = { resource: 'monthly_requests', limit, resets_at: iso(month.end) };
      allowances.set(project_id, { remaining: limit - row.used, tightest });
    }
    if (row.max_unfinished === null) continue;
    const wanted = deliveries.filter((each) => each.project_id === project_id).length;
    const unfinished = await measureUnfinished(sql, project_id, wanted, now);
    if (unfinished && unfinished.limit - unfinished.used < (allowances.get(project_id)?.remaining ?? Infinity)) {
      const tightest = { resource: 'max_unfinished', limit: unfinished.limit, resets_at: null };
      allowances.set(project_id, { remaining: unfinished.limit - unfinished.used, tightest });
    }
  }
  return allowances;
}
