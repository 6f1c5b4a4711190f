// Reads that find lanes with queued work. Each costs one index descent for each lane, however much waits in it.
import type { LaneId, LaneWakeup } from '@sendwell/core/delivery/wakeups';
import { prepared, type Query, type Sql } from '../db/sql.ts';
import { firstLaneHead, ofQueue, wakeupColumns } from './work-sql.ts';

type QueueId = Omit<LaneId, 'origin'>;

const headOfQueue = (queue: string, after: string) =>
  firstLaneHead(`project_id = ${queue}.project_id AND queue = ${queue}.queue AND origin > ${after}`);

/** The heads of the first lanes after the origin $2, in each of the queues in $1 that meet the condition. */
const headsOfQueues = (condition: string) => `
  WITH RECURSIVE head AS (
    SELECT first.*, 1 AS depth FROM json_to_recordset($1) AS given(project_id text, queue text),
      LATERAL (${headOfQueue('given', '$2')}) AS first WHERE ${condition}
    UNION ALL
    SELECT next.*, depth + 1 FROM head, LATERAL (${headOfQueue('head', 'head.origin')}) AS next WHERE depth < $3
  )
  SELECT ${wakeupColumns('head')} FROM head`;

const QUEUE_HEADS = prepared('queue-heads', headsOfQueues('true'));
const FULL_QUEUE_HEADS = prepared(
  'full-queue-heads',
  headsOfQueues(ofQueue('given', 'parallelism IS NOT NULL AND NOT paused')),
);

const LANES_PER_VACANCY = 16;
const LANES_PER_PAGE = 1000;

/** A vacancy may be wanted by a lane that only another deliverer knows of, so whoever makes one looks for itself. */
export function headsOfFullQueues(queues: QueueId[]): Query {
  const distinct = new Map(queues.map(({ project_id, queue }) => [`${project_id} ${queue}`, { project_id, queue }]));
  return [FULL_QUEUE_HEADS, [JSON.stringify([...distinct.values()]), '', LANES_PER_VACANCY]];
}

/** The head of every lane of a queue. */
export async function queueHeads(sql: Sql, queue: QueueId): Promise<LaneWakeup[]> {
  const heads: LaneWakeup[] = [];
  for (;;) {
    const values = [JSON.stringify([queue]), heads.at(-1)?.origin ?? '', LANES_PER_PAGE];
    const page = await sql.query<LaneWakeup>(QUEUE_HEADS, values);
    heads.push(...page);
    if (page.length < LANES_PER_PAGE) return heads;
  }
}

const headAfter = (after: string) => `
  SELECT *, ${ofQueue('first', 'paused')} IS TRUE AS paused
  FROM (${firstLaneHead(`(project_id, queue, origin) > (${after})`)}) AS first`;

// A paused queue is passed in one step.
const SCAN_LANES = prepared(
  'scan-lanes',
  `WITH RECURSIVE head AS (
    ${headAfter('$1, $2, $3')}
    UNION ALL
    SELECT next.* FROM head,
      LATERAL (${headAfter(`head.project_id, head.queue, CASE WHEN head.paused THEN '~' ELSE head.origin END`)}) AS next
  )
  SELECT ${wakeupColumns('head')}, paused FROM head LIMIT $4`,
);

/** The heads of all projects' lanes, in index order after `after`. */
export const scanLanes = (sql: Sql, after: LaneId | undefined, limit: number) =>
  sql.query<LaneWakeup & { paused: boolean }>(SCAN_LANES, [
    after?.project_id ?? '',
    after?.queue ?? '',
    after?.origin ?? '',
    limit,
  ]);
