import type { LaneWakeup } from '@sendwell/core/delivery/wakeups';
import { prepared, type Sql, toMs } from '../db/sql.ts';
import { backOfGroup, NOT_BEGUN } from './groups.ts';
import { dueMs, timersOf, wakeupColumns } from './work-sql.ts';

const ROWS_PER_STEP = 500;
/** A step by project gives this many projects with due work a turn, and looks at up to `PROJECTS_SEEN` to find them. */
const PROJECTS_SERVED = 100;
const PROJECTS_SEEN = 2000;

const IS_DUE = `status = 'scheduled' AND due_at <= statement_timestamp()`;

// If the clock has been set back, a row that falls due goes behind the rest of its group. Those that are staged together
// keep their distances. The margin lets a row stay ahead of one that was accepted as this statement began.
const BACK = backOfGroup(
  { project: 'work.project_id', queue: 'work.queue', group: 'work.group_key' },
  `statement_timestamp() + interval '5 s'`,
);
const NEW_PLACE = `CASE WHEN group_key IS NOT NULL AND ${NOT_BEGUN}
  THEN ${BACK} + (work.due_at - (SELECT due_at FROM work WHERE status = 'scheduled' ORDER BY due_at LIMIT 1)) END`;

/** `rows` selects the ctids to stage. It may use the tables of `before`. */
const stage = (before: string, rows: string, last: string) => `
  WITH RECURSIVE ${before} staged AS (
    UPDATE work SET status = 'queued', (due_at, first_due_at) = (
      SELECT coalesce(place, due_at), coalesce(place, first_due_at) FROM (SELECT ${NEW_PLACE} AS place OFFSET 0) AS placed)
    WHERE ctid = ANY (ARRAY(${rows})) RETURNING *
  ), head AS (
    SELECT project_id, queue, origin, priority, min(due_at) AS due_at, max(group_key) AS group_key FROM staged GROUP BY 1, 2, 3, 4
  )
  SELECT (SELECT coalesce(json_agg(lane), '[]') FROM (SELECT ${wakeupColumns('head')} FROM head) AS lane) AS lanes,
    (SELECT count(*) FROM staged) AS count, ${last} AS last_project,
    (SELECT json_build_object('id', id, 'due_at', ${dueMs('due_at')}, 'in_ms', ${toMs('due_at - clock_timestamp()')})
     FROM work WHERE status = 'scheduled' AND due_at > statement_timestamp() ORDER BY due_at LIMIT 1) AS next`;

const STAGE_OLDEST = prepared(
  'stage-oldest',
  stage(
    '',
    `SELECT ctid FROM work WHERE ${IS_DUE} ORDER BY due_at LIMIT ${ROWS_PER_STEP} FOR UPDATE SKIP LOCKED`,
    'NULL',
  ),
);

const firstTimerAfter = (project: string) => `
  SELECT project_id, due_at FROM work WHERE status = 'scheduled' AND project_id > ${project} ORDER BY project_id, due_at LIMIT 1`;

const STAGE_BY_PROJECT = prepared(
  'stage-by-project',
  stage(
    `walk AS (
      SELECT *, 1 AS seen, (due_at <= statement_timestamp())::int AS served FROM (${firstTimerAfter('$1')}) AS first
      UNION ALL
      SELECT next.*, seen + 1, served + (next.due_at <= statement_timestamp())::int
      FROM walk, LATERAL (${firstTimerAfter('walk.project_id')}) AS next WHERE seen < ${PROJECTS_SEEN} AND served < ${PROJECTS_SERVED}
    ),`,
    `SELECT due.ctid FROM walk, LATERAL (
      SELECT ctid FROM work WHERE ${timersOf('walk.project_id', 'due_at <= statement_timestamp()')}
      LIMIT (SELECT greatest(${ROWS_PER_STEP} / greatest(max(served), 1), 20) FROM walk) FOR UPDATE SKIP LOCKED
    ) AS due WHERE walk.due_at <= statement_timestamp()`,
    `(SELECT max(project_id) FROM walk HAVING max(seen) = ${PROJECTS_SEEN} OR max(served) = ${PROJECTS_SERVED})`,
  ),
);

export interface Staged {
  lanes: LaneWakeup[];
  count: number;
  /** The project to go on after, if a step by project did not reach the last. */
  last_project: string | null;
  /** The next delivery that is not due yet. */
  next: { id: string; due_at: number; in_ms: number } | null;
}

/** Queues the scheduled work that has been due longest, by the database's clock. `isFull` means that there may be more. */
export async function stageOldest(sql: Sql): Promise<Staged & { isFull: boolean }> {
  const [staged] = await sql.query<Staged>(STAGE_OLDEST);
  return { ...staged!, isFull: staged!.count === ROWS_PER_STEP };
}

/** Queues some due work of each project after this one, so that one project's burst does not delay the others. */
export const stageByProject = async (sql: Sql, after: string) =>
  (await sql.query<Staged>(STAGE_BY_PROJECT, [after]))[0]!;
