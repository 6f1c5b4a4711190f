// A line is work that goes one at a time. Only its front may be claimed, and only while nothing of it runs.
// Others are parked as `blocked` when a claim meets them, so that no later claim has to step over them.
import { firstPlaces, type Line, type Place, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { prepared, type Sql, toMs } from '../sql.ts';

// Not EXISTS, which the planner may answer by reading and hashing all that runs, in every project.
const anyRunning = (line: string, condition: string) =>
  `(SELECT true FROM delivery WHERE status = 'delivering' AND project_id = ${line}.project_id AND ${condition} LIMIT 1) IS TRUE`;

/** A key is busy across all of its project's queues. `line` has project_id, queue and concurrency_key. */
export const isBusy = (line: string) => `
  CASE WHEN ${line}.concurrency_key <> '' THEN ${anyRunning(line, `concurrency_key <> '' AND concurrency_key = ${line}.concurrency_key`)}
  ELSE ${anyRunning(line, `queue = ${line}.queue AND concurrency_key = ''`)} END`;

const inLine = (line: string) =>
  `project_id = ${line}.project_id AND queue = ${line}.queue AND concurrency_key = ${line}.concurrency_key`;

/** The id at the front. In an ordered queue that may be a row which waits for a retry. `line` also has `ordered`. */
export const frontOf = (line: string) => `
  CASE WHEN ${line}.ordered THEN (
    SELECT id FROM delivery WHERE status < 'delivering' AND ${inLine(line)} ORDER BY first_due_at, id LIMIT 1
  ) ELSE (
    SELECT id FROM delivery WHERE status IN ('queued', 'blocked') AND concurrency_key <> '' AND ${inLine(line)}
    ORDER BY -priority, due_at, id LIMIT 1
  ) END`;

const withOrdered = (source: string) => `
  SELECT ${source}.*, (SELECT ordered FROM queue WHERE project_id = ${source}.project_id AND name = ${source}.queue) IS TRUE AS ordered
  FROM ${source} WHERE queue IS NOT NULL`;

/** Keyless rows that were parked while their queue was ordered, which it no longer is. */
const IS_DISBANDED = `NOT line.ordered AND line.concurrency_key = ''`;
const DISBAND_BATCH = 1000;

// The key is a range and not one value, so that only `delivery_blocked` gives this order. With misleading statistics
// the planner would otherwise walk all of the project's waiting rows.
const blockedUnderKey = (line: string, from: string, limit: number) => `
  SELECT id, queue FROM delivery
  WHERE status = 'blocked' AND project_id = $1 AND (concurrency_key, queue) ${from} AND concurrency_key <= ${line}.concurrency_key
  ORDER BY concurrency_key, queue LIMIT ${limit}`;

const blockedQueueAfter = (line: string, after: string) =>
  `(SELECT queue FROM (${blockedUnderKey(line, `> (${line}.concurrency_key, ${after})`, 1)}) AS first)`;

// A row that someone else has locked is skipped: they are changing it, and will report its line again.
// With a plain `d.id = freed.id`, statistics taken of a small table make the planner walk all of it.
const RELEASE = prepared(
  'release-lines',
  `WITH RECURSIVE parked AS (
    SELECT $1::text AS project_id, concurrency_key,
      CASE WHEN concurrency_key = '' THEN queue ELSE ${blockedQueueAfter('moved', `''`)} END COLLATE "C" AS queue
    FROM unnest($2::text[], $3::text[]) AS moved(queue, concurrency_key)
    UNION
    SELECT project_id, concurrency_key, ${blockedQueueAfter('parked', 'parked.queue')}
    FROM parked WHERE queue IS NOT NULL AND concurrency_key <> ''
  ), line AS MATERIALIZED (${withOrdered('parked')}
  ), front AS MATERIALIZED (
    SELECT ${frontOf('line')} AS id FROM line WHERE NOT (${IS_DISBANDED}) AND NOT ${isBusy('line')}
    UNION ALL
    SELECT disbanded.id FROM line, LATERAL (${blockedUnderKey('line', `>= ('', line.queue)`, DISBAND_BATCH)}) AS disbanded
    WHERE ${IS_DISBANDED} AND disbanded.queue = line.queue
  ), freed AS MATERIALIZED (
    SELECT locked.* FROM front, LATERAL (SELECT id, status FROM delivery WHERE id = front.id FOR UPDATE SKIP LOCKED) AS locked
  )
  UPDATE delivery d SET status = 'queued' FROM freed WHERE d.id = ANY (ARRAY[freed.id]) AND freed.status = 'blocked'
  RETURNING d.project_id, d.queue, d.origin, d.concurrency_key, d.priority, ${toMs('d.due_at')} AS due_at`,
);

/** Queues the front of each of these lines that is free. Call it under the project's gate lock. */
export async function releaseLines(
  sql: Sql,
  projectId: string,
  lines: Line[],
): Promise<Required<Omit<Wakeups, 'timers'>>> {
  const values = [projectId, lines.map((line) => line.queue), lines.map((line) => line.concurrency_key)];
  const freed = await sql.query<Place & Line>(RELEASE, values);
  const mayHaveMore = freed.length >= DISBAND_BATCH;
  return { places: firstPlaces(freed), lines: mayHaveMore ? lines.filter((line) => line.concurrency_key === '') : [] };
}

const blockedLineAfter = (after: string) => `
  SELECT project_id, concurrency_key, queue FROM delivery
  WHERE status = 'blocked' AND (project_id, concurrency_key, queue) > (${after})
  ORDER BY project_id, concurrency_key, queue LIMIT 1`;

const SCAN_LINES = prepared(
  'scan-lines',
  `WITH RECURSIVE walk AS (
    (${blockedLineAfter('$1, $2, $3')})
    UNION ALL
    SELECT next.* FROM walk, LATERAL (${blockedLineAfter('walk.project_id, walk.concurrency_key, walk.queue')}) AS next
  ), parked AS (SELECT * FROM walk LIMIT $4), line AS MATERIALIZED (${withOrdered('parked')})
  SELECT project_id, queue, concurrency_key,
    (${IS_DISBANDED}) OR (NOT ${isBusy('line')} AND (SELECT status FROM delivery WHERE id = ${frontOf('line')}) = 'blocked') AS stalled
  FROM line`,
);

/** The lines with parked rows, in index order after `after`. A stalled one is free, but nobody has released its front. */
export const scanLines = (sql: Sql, after: Line | undefined, limit: number) =>
  sql.query<Line & { stalled: boolean }>(SCAN_LINES, [
    after?.project_id ?? '',
    after?.concurrency_key ?? '',
    after?.queue ?? '',
    limit,
  ]);
