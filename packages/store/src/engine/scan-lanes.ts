import type { LaneId, Place } from '@sendwell/core/delivery/wakeups';
import { prepared, type Sql, toMs } from '../sql.ts';

const headAfter = (after: string) => `
  SELECT project_id, queue, origin, priority, due_at,
    (SELECT paused FROM queue q WHERE q.project_id = delivery.project_id AND q.name = delivery.queue) IS TRUE AS paused
  FROM delivery WHERE status = 'queued' AND (project_id, queue, origin) > (${after})
  ORDER BY project_id, queue, origin, -priority, due_at, id LIMIT 1`;

// One index descent for each lane, however much waits in it, and one for a whole paused queue.
const SCAN_LANES = prepared(
  'scan-lanes',
  `WITH RECURSIVE head AS (
    (${headAfter('$1, $2, $3')})
    UNION ALL
    SELECT next.* FROM head, LATERAL (${headAfter(`head.project_id, head.queue, CASE WHEN head.paused THEN '~' ELSE head.origin END`)}) AS next
  )
  SELECT project_id, queue, origin, priority, ${toMs('due_at')} AS due_at, paused FROM head LIMIT $4`,
);

/** The head of each lane that has queued work, in index order after `after`. */
export const scanLanes = (sql: Sql, after: LaneId | undefined, limit: number) =>
  sql.query<Place & { paused: boolean }>(SCAN_LANES, [
    after?.project_id ?? '',
    after?.queue ?? '',
    after?.origin ?? '',
    limit,
  ]);
