// The plan's limit on unfinished work. Every charge raises `used` in part 0 of `usage`, so `used + unfinished_offset` is the last count
// of unfinished work plus all that was accepted since. A retried job is not charged, and raises the offset. The sum is
// never too low, and a CHECK holds it to the limit. The work is counted again only when this estimate has no room left.
import { ID_PREFIX, isBillable, type Kind } from '@sendwell/core/delivery/model';
import { utcMonth } from '@sendwell/core/time';
import { fromMs, prepared, type Sql } from '../db/sql.ts';
import { IS_UNFINISHED } from './work-sql.ts';

/** A count of n rows is reused for n / ROWS_PER_MS milliseconds, so a project at its limit cannot keep Postgres counting. */
const ROWS_PER_MS = 50;

const BILLABLE = Object.entries(ID_PREFIX).flatMap(([kind, prefix]) => (isBillable(kind as Kind) ? prefix : []));

/** Counts a project's unfinished work, up to `limit`. */
const countUnfinished = (project: string, limit: string) => `(SELECT count(*) FROM (
  SELECT FROM work WHERE ${IS_UNFINISHED} AND project_id = ${project} AND left(id, 3) = ANY ('{${BILLABLE.join()}}')
  LIMIT ${limit}) AS unfinished)`;

// A time that is further ahead than any count can put it is from before the clock was set back.
const MAY_RECOUNT = `recount_at <= statement_timestamp()
  OR recount_at > clock_timestamp() + (max_unfinished / ${ROWS_PER_MS} + 1) * interval '1 ms'`;

// The count and `used` come from one snapshot, so what commits meanwhile is neither missed nor counted twice.
// If `recount_at` has moved since that snapshot, the count may lack a retried job, and is not saved.
const MEASURE = prepared(
  'measure-unfinished',
  `WITH known AS (
     SELECT p.max_unfinished, coalesce(used, 0) AS charged, recount_at,
       CASE WHEN u.max_unfinished = p.max_unfinished THEN used + unfinished_offset END AS estimate
     FROM project p LEFT JOIN usage u ON project_id = id AND month = ${fromMs('$2')} AND part = 0
     WHERE id = $1 AND p.max_unfinished IS NOT NULL
   ), counted AS MATERIALIZED (
     SELECT known.*, ${countUnfinished('$1', 'known.max_unfinished')} AS count
     FROM known WHERE estimate IS NULL OR (estimate + $3 > max_unfinished AND (${MAY_RECOUNT}))
   ), saved AS (
     INSERT INTO usage (project_id, month, used, max_unfinished, unfinished_offset, recount_at)
     SELECT $1, ${fromMs('$2')}, 0, max_unfinished, count - charged, statement_timestamp() + count / ${ROWS_PER_MS} * interval '1 ms'
     FROM counted WHERE count IS DISTINCT FROM estimate OR count >= ${ROWS_PER_MS}
     ON CONFLICT (project_id, month, part) DO UPDATE SET max_unfinished = excluded.max_unfinished, recount_at = excluded.recount_at,
       unfinished_offset = least(excluded.unfinished_offset, excluded.max_unfinished - usage.used)
     WHERE usage.recount_at IS NOT DISTINCT FROM (SELECT recount_at FROM known)
   )
   SELECT max_unfinished AS limit, coalesce((SELECT count FROM counted), estimate) AS used FROM known`,
);

/** The project's unfinished work and its limit, if it has one. It counts only if `wanted` more would not seem to fit. */
export async function measureUnfinished(sql: Sql, projectId: string, wanted: number, now: number) {
  const [row] = await sql.query<{ used: number; limit: number }>(MEASURE, [projectId, utcMonth(now).start, wanted]);
  return row;
}

// An estimate made under another limit gives that limit up, which makes the next request count.
const ADD_UNCHARGED = `
  UPDATE usage SET unfinished_offset = unfinished_offset + $3, recount_at = recount_at + interval '1 microsecond',
    max_unfinished = (SELECT max_unfinished FROM project WHERE id = $1 AND max_unfinished = usage.max_unfinished)
  WHERE project_id = $1 AND month = ${fromMs('$2')} AND max_unfinished IS NOT NULL`;

/**
 * Adds work that became unfinished without a charge. Call `measureUnfinished` earlier in the transaction, before that
 * work is written. It fails with `isOverUnfinished` past the limit.
 */
export async function addUncharged(sql: Sql, projectId: string, count: number, now: number): Promise<void> {
  if (count > 0) await sql.query(ADD_UNCHARGED, [projectId, utcMonth(now).start, count]);
}
