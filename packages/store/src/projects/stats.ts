// Whoever accepts deliveries or writes results appends a row to `stat_change` in the same statement. So the counts are
// exact whatever crashes, and no writer waits for another.
import { type Stat, STAT_STEPS, STATS_KEPT_MONTHS, type StatsFilter } from '@sendwell/core/projects/stats';
import { DAY } from '@sendwell/core/time';
import { deleteRows, type Pruning } from '../db/batches.ts';
import { type Database, Parameters, prepared, type Sql } from '../db/sql.ts';

const CHANGES_PER_STEP = 5000;
const COUNTS = ['accepted', 'succeeded', 'failed', 'attempts'];
const SUMS = COUNTS.map((name) => `sum(${name})::int8 AS ${name}`).join(', ');
const STEPS = `'{${STAT_STEPS.join()}}'::text[]`;
const WHOLE_PROJECT = `tenant = '' AND endpoint_id = '*'`;

// Rows are written in key order, so that two deliverers cannot deadlock.
const FOLD = prepared(
  'fold-stats',
  `WITH taken AS (
    DELETE FROM stat_change WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM stat_change ORDER BY id LIMIT ${CHANGES_PER_STEP} FOR UPDATE SKIP LOCKED)) RETURNING *
  ), hourly AS (
    SELECT project_id, date_trunc('hour', at) AS hour, coalesce(endpoint_id, '') AS endpoint_id, ${SUMS},
      coalesce(tenant, (SELECT e.tenant FROM endpoint e WHERE e.id = taken.endpoint_id), '') AS tenant
    FROM taken GROUP BY project_id, hour, taken.tenant, taken.endpoint_id
  ), added AS (
    INSERT INTO stat AS old (project_id, tenant, step, start, endpoint_id, ${COUNTS.join()})
    SELECT project_id, coalesce(tenant, ''), step, start, coalesce(endpoint_id, '*'), ${SUMS}
    FROM hourly, unnest(${STEPS}) AS step, date_trunc(step, hour) AS start
    GROUP BY project_id, step, start, GROUPING SETS ((tenant, endpoint_id), ()) ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (project_id, tenant, step, start, endpoint_id) DO UPDATE
    SET ${COUNTS.map((name) => `${name} = old.${name} + excluded.${name}`).join(', ')}
  ) SELECT count(*) FROM taken`,
);

/** Adds some of the changes to the stats, and tells whether more may be waiting. */
export const foldStats = async (sql: Sql) => (await sql.query<{ count: number }>(FOLD))[0]!.count === CHANGES_PER_STEP;

/** Oldest first, and one more than the limit. A step in which nothing happened has no item. */
export async function readStats(sql: Sql, projectId: string, filter: StatsFilter, now: number): Promise<Stat[]> {
  const { from, to, step, tenant, endpoint_id, group_by, cursor, limit } = filter;
  const parameters = new Parameters();
  const [unit, groups] = [parameters.add(step), group_by ? 'stat.start, stat.tenant' : 'stat.start'];
  const conditions = [
    `project_id = ${parameters.add(projectId)} AND step = ${unit}`,
    `start >= date_trunc(${unit}, ${parameters.add(new Date(from?.at ?? now - 7 * DAY))}::timestamptz)`,
    to && `start < ${parameters.add(new Date(to.at))}`,
    tenant !== undefined && `tenant = ${parameters.add(tenant)}`,
    endpoint_id && `endpoint_id = ${parameters.add(endpoint_id)}`,
    tenant !== undefined || endpoint_id || group_by ? `endpoint_id <> '*'` : WHOLE_PROJECT,
    cursor &&
      `(${groups}) > (${cursor
        .slice(0, group_by ? 2 : 1)
        .map((part) => parameters.add(part))
        .join()})`,
  ];
  return sql.query<Stat>(
    `SELECT to_char(start, 'YYYY-MM-DD"T"HH24:00:00.000"Z"') AS start, ${group_by ? `nullif(tenant, '') AS tenant,` : ''} ${SUMS}
     FROM stat WHERE ${conditions.filter(Boolean).join(' AND ')}
     GROUP BY ${groups} ORDER BY ${groups} LIMIT ${limit + 1}`,
    parameters.values,
  );
}

const IS_OLD = `step = ANY (${STEPS}) AND start < date_trunc('month', now()) - interval '${STATS_KEPT_MONTHS} months'`;

export async function* pruneStats(db: Database): Pruning {
  const projects = await db.query<{ id: string }>(
    `SELECT id FROM project, LATERAL (SELECT FROM stat WHERE project_id = id AND ${IS_OLD} LIMIT 1) AS old`,
  );
  for (const { id } of projects) yield* deleteRows(db, 'stat', `project_id = $1 AND ${IS_OLD}`, [id]);
}
