// Pieces of SQL about the `work` table that several statements share.
import { toMs } from '../db/sql.ts';

/** The status leads the primary key, so a look-up by id has to name every status that the row may have. */
export const UNFINISHED = `'{scheduled,queued,blocked,delivering}'::delivery_status[]`;
export const IS_UNFINISHED = `status = ANY (${UNFINISHED})`;
export const IS_WAITING = `status = ANY ('{scheduled,queued,blocked}')`;

/** As the index `work_blocked` spells it. With `status = 'blocked'` the planner may walk a group's queued rows too. */
export const IS_BLOCKED = `status NOT IN ('scheduled', 'queued', 'delivering')`;

/** A project's scheduled rows by time. With `=`, the planner may give the same order by walking all projects' rows. */
export const timersOf = (project: string, condition: string) =>
  `status = 'scheduled' AND project_id = ANY (ARRAY[${project}]) AND ${condition} ORDER BY project_id, due_at`;

/** The partition that was in use at a time. Partitions are reused, so their numbers say nothing about their order. */
export const partitionAt = (time: string) =>
  `(SELECT number FROM partition WHERE started_at <= ${time} ORDER BY started_at DESC LIMIT 1)`;

/** The partition that new deliveries go to, whatever the clock says. */
export const CURRENT_PARTITION = partitionAt(`'infinity'`);

/** Due times are whole milliseconds, so that a cursor names one exactly. */
export const dueMs = (column: string) => `round(${toMs(column)})`;

export const NOW = 'statement_timestamp()::timestamptz(3)';

/** The status of a row that is due at `dueAt` and is not running. */
export const waitingStatus = (dueAt: string) =>
  `CASE WHEN ${dueAt} > ${NOW} THEN 'scheduled' ELSE 'queued' END::delivery_status`;

/** An expression of the settings of `row`'s queue, or null if the queue has none. */
export const ofQueue = (row: string, expression: string) =>
  `(SELECT ${expression} FROM queue WHERE queue.project_id = ${row}.project_id AND queue.name = ${row}.queue)`;

/** The `group_key` of a row that has this concurrency key, or null for none. */
export const groupKeyOf = (row: string, key: string) =>
  `coalesce(${key}, ${ofQueue(row, `CASE WHEN ordered THEN '' END`)})`;

/** Of a row of `queue`: when its limits were last edited, or null if it has none. */
export const GENERATION = `CASE WHEN paused OR ordered OR parallelism IS NOT NULL OR rate_limit IS NOT NULL
  THEN ${toMs('queue.updated_at')} END`;

const tenantOf = (queue: string) =>
  `CASE WHEN endpoint_of(${queue}) IS NOT NULL THEN (SELECT nullif(tenant, '') FROM endpoint WHERE endpoint.id = endpoint_of(${queue})) END`;

/** The columns of a `LaneWakeup` for a row of `work`. */
export const wakeupColumns = (row: string) => `
  ${row}.project_id, ${row}.queue, ${row}.origin, ${row}.priority, ${dueMs(`${row}.due_at`)} AS due_at,
  ${row}.group_key <> '' IS TRUE AS keyed, ${ofQueue(row, GENERATION)} AS generation, ${tenantOf(`${row}.queue`)} AS tenant`;

/** The first queued row of the first lane that meets the condition. It costs one descent of `work_lane`. */
export const firstLaneHead = (condition: string) => `
  SELECT project_id, queue, origin, priority, due_at, group_key FROM work WHERE status = 'queued' AND ${condition}
  ORDER BY project_id, queue, origin, -priority, due_at, id LIMIT 1`;
