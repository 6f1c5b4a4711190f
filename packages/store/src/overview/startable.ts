// "Falling behind" has one definition, which the metric and the alert `backlog.late` share.
import { GENERATION, ofQueue } from '../engine/work-sql.ts';

const MAX_LANES = 5000;
const MAX_TIMERS = 1000;

export const OVERDUE = `status = 'scheduled' AND due_at <= now()`;

const ofDestination = (expression: string) =>
  `(SELECT ${expression} FROM destination WHERE project_id = due.project_id AND origin = due.origin)`;

const PAUSED_UNTIL = `(
  SELECT until FROM lane_pause WHERE project_id = due.project_id AND queue = due.queue AND origin = due.origin)`;

// Work with a concurrency key may have waited for that key until a moment ago.
const COULD_START = `
  group_key IS NULL AND ${ofQueue('due', GENERATION)} IS NULL AND ${ofDestination('held_since')} IS NULL`;

// The time for which work was held or paused does not count once it is let go.
const SINCE = `greatest(due_at, ${ofQueue('due', 'updated_at')}, ${ofDestination('circuit_changed_at')}, ${PAUSED_UNTIL})`;

/**
 * Selects the `queue` and `origin` of the work that could have started longest ago, and that time as `since`. Work that
 * waits for a queue's limits, a concurrency key or an open circuit is left out. `project` is an expression, or null for all projects.
 */
export function oldestStartable(project: string | null, condition = 'true'): string {
  const scope = project ? `project_id = ${project}` : 'true';
  // Postgres cannot start a scan from a row comparison that repeats a column which is fixed with `=`.
  const [ofRow, ofHead] = project ? ['', ''] : ['project_id, ', 'head.project_id, '];
  // A lane is ordered by priority first, so each of its priorities has an oldest row of its own.
  const firstQueued = (after: string) => `
    SELECT project_id, queue, origin, group_key, due_at, -priority AS rank FROM work
    WHERE status = 'queued' AND ${scope} AND ${after} ORDER BY project_id, queue, origin, -priority, due_at LIMIT 1`;
  return `
    WITH RECURSIVE head AS (
      (${firstQueued('true')})
      UNION ALL
      SELECT next.* FROM head, LATERAL (
        ${firstQueued(`(${ofRow}queue, origin, -priority) > (${ofHead}head.queue, head.origin, head.rank)`)}
      ) AS next
    )
    SELECT queue, origin, ${SINCE} AS since FROM (
      (SELECT project_id, queue, origin, group_key, due_at FROM head LIMIT ${MAX_LANES})
      UNION ALL
      (SELECT project_id, queue, origin, group_key, due_at FROM work WHERE ${OVERDUE} AND ${scope} ORDER BY due_at LIMIT ${MAX_TIMERS})
    ) AS due WHERE ${COULD_START} AND ${condition} ORDER BY since LIMIT 1`;
}
