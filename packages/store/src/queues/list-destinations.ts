import type { Backlog, DestinationRow } from '@sendwell/core/queues/objects';
import type { Sql } from '../sql.ts';
import { type DueLane, type DueStatus, IN_LANE, originBacklogs, runningLanes } from './backlog.ts';

const MAX_LANES = 5000;

const laneAfter = (part: DueStatus, queue: string, origin: string) => `
  SELECT queue, origin FROM delivery
  WHERE ${IN_LANE[part]} AND project_id = $1 AND (queue, origin) > (${queue}, ${origin})
  ORDER BY queue, origin, -priority, due_at LIMIT 1`;

// In each queue the walk leaps to the cursor, takes a page's worth of origins, and leaps to the next queue.
const dueLanes = (part: DueStatus) => `
  WITH RECURSIVE walk(queue, origin, taken) AS (
    SELECT '' COLLATE "C", '~' COLLATE "C", 0
    UNION ALL
    SELECT next.queue, next.origin, CASE WHEN next.queue = walk.queue THEN taken ELSE 0 END + (next.origin > $2)::int
    FROM walk, LATERAL (${laneAfter(part, 'walk.queue', `CASE WHEN taken >= $3 THEN '~' ELSE greatest(walk.origin, $2) END`)}) AS next
  )
  SELECT '${part}' AS part, queue, origin FROM walk WHERE taken > 0 LIMIT ${MAX_LANES}`;

const originsIn = (table: string) =>
  `(SELECT origin FROM ${table} WHERE project_id = $1 AND origin > $2 ORDER BY origin LIMIT $3)`;

const PAGE = `
  SELECT page.origin, response_status, response_at, coalesce(d.error, h.error) AS error,
    coalesce(error_at, probed_at) AS error_at, held_since, probed_at
  FROM (
    SELECT origin FROM (
      ${originsIn('destination')} UNION ${originsIn('hold')} UNION SELECT unnest($4::text[]) COLLATE "C"
    ) AS known WHERE origin > $2 ORDER BY origin LIMIT $3
  ) AS page
  LEFT JOIN destination d ON d.project_id = $1 AND d.origin = page.origin
  LEFT JOIN hold h ON h.project_id = $1 AND h.origin = page.origin
  ORDER BY page.origin`;

/** By origin, the destinations that were tried lately or have work that is due or running. */
export async function listDestinations(
  sql: Sql,
  projectId: string,
  after: string,
  limit: number,
): Promise<(DestinationRow & { backlog: Backlog })[]> {
  const values = [projectId, after, limit];
  const queued = await sql.query<DueLane>(dueLanes('queued'), values);
  const blocked = await sql.query<DueLane>(dueLanes('blocked'), values);
  const due = [...queued, ...blocked];
  const busy = new Set([...due, ...(await runningLanes(sql, projectId))].map((lane) => lane.origin));
  const rows = await sql.query<DestinationRow>(PAGE, [...values, [...busy]]);
  const origins = rows.map((row) => row.origin);
  const backlogs = await originBacklogs(sql, projectId, origins, due);
  const hasMoreLanes = queued.length === MAX_LANES || blocked.length === MAX_LANES;
  return rows.map((row) => {
    const backlog = backlogs.get(row.origin)!;
    return { ...row, backlog: { ...backlog, capped: backlog.capped || hasMoreLanes } };
  });
}
