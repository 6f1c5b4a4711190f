import type { Place } from '@sendwell/core/delivery/wakeups';
import { prepared, type Sql, toMs } from '../sql.ts';

const BATCH = 500;

const PROMOTE = prepared(
  'promote',
  `WITH promoted AS (
    UPDATE delivery SET status = 'queued' WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM delivery WHERE status = 'scheduled' AND due_at <= statement_timestamp()
      ORDER BY due_at LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))
    RETURNING project_id, queue, origin, priority, due_at
  ), place AS (
    SELECT project_id, queue, origin, priority, ${toMs('min(due_at)')} AS due_at, count(*) FROM promoted GROUP BY 1, 2, 3, 4
  )
  SELECT coalesce(json_agg(place), '[]') AS places,
    CASE WHEN sum(count) = ${BATCH} THEN 0 ELSE (
      SELECT ${toMs('due_at')} - ${toMs('clock_timestamp()')} FROM delivery
      WHERE status = 'scheduled' AND due_at > statement_timestamp() ORDER BY due_at LIMIT 1
    ) END AS next_in_ms
  FROM place`,
);

/** Queues scheduled work whose time has come by the database's clock, and tells how soon there is more. */
export async function promoteDue(sql: Sql) {
  return (await sql.query<{ places: Place[]; next_in_ms: number | null }>(PROMOTE))[0]!;
}
