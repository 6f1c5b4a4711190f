import { WAITING } from '@sendwell/core/delivery/model';
import type { Backlog, DestinationRow } from '@sendwell/core/queues/objects';
import type { Sql } from '../db/sql.ts';
import { originBacklogs, type Range, runningLanes } from './backlog.ts';
import { isIdle } from './idle.ts';

const MAX_LANES = 5000;

/** Endpoints show their own health and backlog. The names of their lanes sort before this, and origins after it. */
const BEFORE_ORIGINS = 'http';
const PAST_ENDPOINTS = `CASE WHEN walk.queue = walk.origin THEN split_part(walk.queue, '/', 1) || '/~' ELSE walk.queue END`;

// In each queue the walk leaps to the cursor, takes a page's worth of origins, and leaps to the next queue.
const LANES = `
  WITH RECURSIVE walk(queue, origin, taken) AS (
    SELECT '' COLLATE "C", '~' COLLATE "C", 0
    UNION ALL
    SELECT next.queue, next.origin, CASE WHEN next.queue = walk.queue THEN taken ELSE 0 END + (next.origin > $2)::int
    FROM walk, LATERAL (
      SELECT queue, origin FROM work WHERE status = $4 AND status < 'delivering' AND project_id = $1
        AND (queue, origin) > (${PAST_ENDPOINTS}, CASE WHEN taken >= $3 THEN '~' ELSE greatest(walk.origin, $2) END)
      ORDER BY queue, origin LIMIT 1
    ) AS next
  )
  SELECT $4 AS status, queue, origin, origin AS owner FROM walk WHERE taken > 0 LIMIT ${MAX_LANES}`;

const PAGE = `
  SELECT page.origin, response_status, response_at, error, error_at, held_since, ${isIdle('d')} AS is_idle,
    CASE WHEN held_since IS NOT NULL THEN probed_at END AS probed_at
  FROM (
    SELECT origin FROM (
      (SELECT origin FROM destination WHERE project_id = $1 AND origin > $2 ORDER BY origin LIMIT $3)
      UNION SELECT unnest($4::text[]) COLLATE "C"
    ) AS known WHERE origin > $2 ORDER BY origin LIMIT $3
  ) AS page
  LEFT JOIN destination d ON d.project_id = $1 AND d.origin = page.origin
  ORDER BY page.origin`;

/** By origin, the destinations that were tried lately or have work that is due or running. */
export async function listDestinations(
  sql: Sql,
  projectId: string,
  after: string,
  limit: number,
): Promise<(DestinationRow & { backlog: Backlog })[]> {
  const values = [projectId, after < BEFORE_ORIGINS ? BEFORE_ORIGINS : after, limit];
  const byStatus = await Promise.all(WAITING.map((status) => sql.query<Range>(LANES, [...values, status])));
  const due = byStatus.flat().filter((lane) => lane.status !== 'scheduled');
  const busy = new Set([...due, ...(await runningLanes(sql, projectId))].map((lane) => lane.origin));
  const rows = await sql.query<DestinationRow>(PAGE, [...values, [...busy]]);
  const origins = rows.map((row) => row.origin);
  const backlogs = await originBacklogs(sql, projectId, origins, byStatus.flat());
  const hasMoreLanes = byStatus.some((lanes) => lanes.length === MAX_LANES);
  return rows.map((row) => {
    const backlog = backlogs.get(row.origin)!;
    return { ...row, backlog: { ...backlog, capped: backlog.capped || hasMoreLanes } };
  });
}
