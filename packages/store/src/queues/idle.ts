import { WAITING } from '@sendwell/core/delivery/model';

const waitingIn = (status: string, project: string, origin: string) => {
  const rows = `work WHERE status = '${status}' AND status < 'delivering' AND project_id = ${project}`;
  // The index has the queue before the origin, so the walk leaps from each queue to the next.
  return `EXISTS (
    WITH RECURSIVE walk(name) AS (
      SELECT '' COLLATE "C"
      UNION ALL SELECT (SELECT queue FROM ${rows} AND queue > name ORDER BY queue LIMIT 1) FROM walk WHERE name IS NOT NULL
    )
    SELECT FROM walk, LATERAL (
      SELECT FROM ${rows} AND queue = name AND origin = ${origin} ORDER BY -priority, due_at LIMIT 1
    ) AS lane)`;
};

/** Whether the row `alias` of `destination` is held, with no unfinished work. Work is looked for only if it is held. */
export function isIdle(alias: string): string {
  const [project, origin] = [`${alias}.project_id`, `${alias}.origin`];
  const running = `EXISTS (SELECT FROM work WHERE status = 'delivering' AND project_id = ${project} AND origin = ${origin})`;
  const hasWork = [...WAITING.map((status) => waitingIn(status, project, origin)), running].join(' OR ');
  return `CASE WHEN ${alias}.held_since IS NULL THEN false ELSE NOT (${hasWork}) END`;
}
