// A concurrency group runs one delivery at a time. In each queue only the group's head may be claimed, and only while
// nothing of the group runs. A fetch blocks the other rows that it meets, so that no later fetch has to step over them.
import type { Group, LaneWakeup } from '@sendwell/core/delivery/wakeups';
import { lockKey } from '../db/schema.ts';
import { type Database, prepared, type Query } from '../db/sql.ts';
import { IS_BLOCKED, NOW, ofQueue, wakeupColumns } from './work-sql.ts';

/** A key may be in use in any number of queues. A hand-over looks at this many, so that its cost is bounded. */
const QUEUES_PER_KEY = 32;

const LOCK_LIMITS = prepared(
  'lock-limits',
  `SELECT count(pg_advisory_xact_lock(${lockKey(`'limits ' || project_id`)})) FROM unnest($1::text[]) AS project_id`,
);

/**
 * One lock for each project puts in sequence everything that counts against its limits or changes its groups, across
 * all deliverers. Take it before any lock on a row of `work`.
 */
export const lockLimits = (projectIds: string[]): Query => [LOCK_LIMITS, [[...new Set(projectIds)].sort()]];

const ofGroup = (row: string) => `project_id = ${row}.project_id AND group_key = ${row}.group_key`;

// Not EXISTS, which the planner may answer by reading all that runs.
const anyRunning = (condition: string) =>
  `(SELECT true FROM work WHERE status = 'delivering' AND ${condition} ORDER BY project_id, group_key, queue LIMIT 1) IS TRUE`;

/** Whether something of `row`'s group runs. A key counts across queues, and the keyless group within its own. */
export const isGroupBusy = (row: string) => `
  CASE WHEN ${row}.group_key = '' THEN ${anyRunning(`${ofGroup(row)} AND queue = ${row}.queue`)} ELSE ${anyRunning(ofGroup(row))} END`;

/** A row that waits for its first time, and not for a retry. It has no place in its group's line yet. */
export const NOT_BEGUN = `status = 'scheduled' AND due_at = first_due_at`;
/** As the index `work_group_position` spells it. The line includes the row that runs. */
const isIn = (part: 'line' | 'timers') => `CASE WHEN ${NOT_BEGUN} THEN 1 ELSE 0 END = ${part === 'line' ? 0 : 1}`;

const firstOfGroup = (row: string, condition: string, order: string) => `(
  SELECT ctid AS location, id, status, first_due_at FROM work WHERE ${condition} AND ${ofGroup(row)} AND queue = ${row}.queue
  ORDER BY project_id, group_key, queue, ${order} LIMIT 1)`;

/**
 * The head of `row`'s group in its queue. `row` also has `ordered`, in which case the head may be waiting for a retry, or
 * be due and not yet staged.
 */
export const groupHead = (row: string) => `LATERAL (
  (${firstOfGroup(row, `${row}.ordered AND ${isIn('line')} AND status <> 'delivering'`, 'first_due_at, id')}
   UNION ALL
   ${firstOfGroup(row, `${row}.ordered AND ${isIn('timers')} AND first_due_at <= statement_timestamp()`, 'first_due_at, id')}
   ORDER BY first_due_at, id LIMIT 1)
  UNION ALL
  ${firstOfGroup(row, `NOT ${row}.ordered AND status IN ('queued', 'blocked')`, '-priority, due_at, id')}
)`;

/** Expressions that name a group. They must not name a column without its table. */
type GroupSql = Record<'project' | 'queue' | 'group', string>;

/** The place behind all of a group's waiting and running rows, if any of them stands at `from` or later. Otherwise null. */
export const backOfGroup = ({ project, queue, group }: GroupSql, from: string) => `(
  SELECT first_due_at + interval '1 ms' FROM work other
  WHERE project_id = ${project} AND group_key = ${group} AND queue = ${queue} AND ${isIn('line')} AND first_due_at >= ${from}
  ORDER BY first_due_at DESC LIMIT 1)`;

/**
 * The place of a row that is due at `dueAt`, which is that time. But if the clock has been set back, a row that is due now
 * goes behind the rest of its group. Its status tells that it is due, so a place in the future does not delay it.
 */
export const placeInGroup = (group: GroupSql, dueAt: string) =>
  `greatest(${dueAt}, CASE WHEN ${group.group} IS NOT NULL AND ${dueAt} <= ${NOW} THEN ${backOfGroup(group, NOW)} END)`;

const blockedQueueAfter = (row: string, after: string) => `(
  SELECT queue FROM work WHERE ${IS_BLOCKED} AND ${ofGroup(row)} AND queue > ${after}
  ORDER BY project_id, group_key, queue LIMIT 1)`;

// The head of each queue is released, and not only the best of them, because the best may be in a queue that is paused
// or at its rate. The next fetch claims the best of those that can start. A head that somebody else has locked is
// skipped: they are changing it, and will report its group.
const RELEASE_HEADS = prepared(
  'release-heads',
  `WITH RECURSIVE free AS MATERIALIZED (
    SELECT DISTINCT project_id COLLATE "C", queue COLLATE "C", group_key COLLATE "C"
    FROM json_to_recordset($1) AS given(project_id text, queue text, group_key text) WHERE NOT ${isGroupBusy('given')}
  ), other AS (
    SELECT project_id, ${blockedQueueAfter('free', `''`)} AS queue, group_key, 1 AS depth FROM free WHERE group_key <> ''
    UNION ALL
    SELECT project_id, ${blockedQueueAfter('other', 'other.queue')}, group_key, depth + 1 FROM other
    WHERE queue IS NOT NULL AND depth < ${QUEUES_PER_KEY}
  ), part AS MATERIALIZED (
    SELECT *, ${ofQueue('every', 'ordered')} IS TRUE AS ordered
    FROM (SELECT * FROM free UNION SELECT project_id, queue, group_key FROM other WHERE queue IS NOT NULL) AS every
  ), released AS (
    UPDATE work SET status = 'queued' WHERE ctid = ANY (ARRAY(
      SELECT locked.ctid FROM part, ${groupHead('part')} AS head,
        LATERAL (SELECT ctid FROM work WHERE ctid = head.location AND status::text = 'blocked' FOR UPDATE SKIP LOCKED) AS locked
      WHERE head.status = 'blocked'))
    RETURNING *
  )
  SELECT ${wakeupColumns('released')}, id FROM released`,
);

/** Hands each free group over to its head, and gives the lanes to wake. It must follow `lockLimits`. */
export const releaseHeads = (groups: Group[]): Query => [RELEASE_HEADS, [JSON.stringify(groups)]];

export async function releaseGroups(db: Database, groups: Group[]): Promise<LaneWakeup[]> {
  const lock = lockLimits(groups.map((group) => group.project_id));
  return (await db.pipeline<{ heads: LaneWakeup[] }>({ lock, heads: releaseHeads(groups) })).heads;
}
