// A queue's row. Deliverers read it with each claim, so a change applies to what is already waiting.
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Queue, QueueSettings } from '@sendwell/core/queues/objects';
import { type Database, prepared, type Sql } from '../db/sql.ts';
import { isAt, lockInOrder } from '../deliveries/lock.ts';
import { lockLimits } from '../engine/groups.ts';
import { queueHeads } from '../engine/lane-heads.ts';
import { IS_WAITING } from '../engine/work-sql.ts';
import { groupWaitingWork, unblockWaitingWork } from './regroup.ts';

const SETTINGS = ['paused', 'ordered', 'parallelism', 'rate_limit', 'rate_period_ms'] as const;

export const QUEUE_COLUMNS = `name, ${SETTINGS.join(', ')}, created_at, updated_at`;

export async function findQueue(sql: Sql, projectId: string, name: string): Promise<Queue | undefined> {
  const text = `SELECT ${QUEUE_COLUMNS} FROM queue WHERE project_id = $1 AND name = $2`;
  return (await sql.query<Queue>(text, [projectId, name]))[0];
}

async function upsertQueue(sql: Sql, projectId: string, name: string, changes: Partial<QueueSettings>): Promise<Queue> {
  const given = SETTINGS.filter((column) => changes[column] !== undefined);
  const values = [projectId, name, ...given.map((column) => changes[column])];
  const [queue] = await sql.query<Queue>(
    `INSERT INTO queue (${['project_id', 'name', ...given].join(', ')})
     VALUES (${values.map((_, index) => `$${index + 1}`).join(', ')})
     ON CONFLICT (project_id, name) DO UPDATE SET ${[...given, 'updated_at'].map((column) => `${column} = excluded.${column}`).join(', ')}
     RETURNING ${QUEUE_COLUMNS}`,
    values,
  );
  return queue!;
}

const LOCK_RUNNING = `
  SELECT location::text FROM (${lockInOrder(`SELECT id FROM work WHERE status = 'delivering' AND project_id = $1 AND queue = $2`)}) AS running
  WHERE status = 'delivering'`;

const LIMIT_RUNNING = `
  UPDATE work SET is_limited = true, group_key = coalesce(group_key, CASE WHEN $2 THEN '' END) WHERE ${isAt('$1')}`;

/** Attempts that are already under way count against new limits too. */
export async function limitRunning(
  sql: Sql,
  projectId: string,
  { name, ordered }: Pick<Queue, 'name' | 'ordered'>,
): Promise<void> {
  const running = await sql.query<{ location: string }>(LOCK_RUNNING, [projectId, name]);
  if (running.length > 0) await sql.query(LIMIT_RUNNING, [running.map((row) => row.location), ordered]);
}

/**
 * Creates or changes a queue, and keeps what is undefined. Its log of starts is kept too, so a change grants no burst.
 * Call it in a transaction, inside `withRegrouping`.
 */
export async function writeQueue(
  sql: Sql,
  projectId: string,
  name: string,
  changes: Partial<QueueSettings>,
): Promise<Queue> {
  // The queue's row comes first, as it does for a QStash message that sets limits in a schedule's transaction.
  const saved = await upsertQueue(sql, projectId, name, changes);
  if (changes.parallelism || changes.ordered !== undefined) await sql.query(...lockLimits([projectId]));
  if (changes.parallelism || changes.ordered) await limitRunning(sql, projectId, saved);
  return saved;
}

/**
 * Fits a queue's waiting work to the `ordered` that `commit` saves. That may take many steps, so it is done outside the
 * transaction. If `commit` fails, no harm is left: a fetch ignores the keyless group of a queue that is not ordered.
 */
export async function withRegrouping<Result>(
  db: Database,
  projectId: string,
  name: string,
  ordered: boolean | undefined,
  commit: () => Promise<Result>,
): Promise<Result> {
  if (ordered && !(await findQueue(db, projectId, name))?.ordered) await groupWaitingWork(db, projectId, name);
  const result = await commit();
  if (ordered === false) await unblockWaitingWork(db, projectId, name);
  return result;
}

/** `writeQueue` in a transaction of its own. Publish `wakeupsOfQueue` afterwards. */
export const saveQueue = (db: Database, projectId: string, name: string, changes: Partial<QueueSettings>) =>
  withRegrouping(db, projectId, name, changes.ordered, () =>
    db.transaction((sql) => writeQueue(sql, projectId, name, changes)),
  );

/** Tells deliverers that a queue's limits have changed, and where its work waits. */
export const wakeupsOfQueue = async (sql: Sql, project_id: string, queue: string): Promise<Wakeups> => ({
  lanes: await queueHeads(sql, { project_id, queue }),
});

const anyWork = (status: string, queue: string) =>
  `(SELECT true FROM work WHERE ${status} AND project_id = $1 AND queue = ${queue} LIMIT 1)`;

/** Whether a queue of the project $1 has unfinished work. */
export const isBusy = (queue: string) =>
  `coalesce(${anyWork(IS_WAITING, queue)}, ${anyWork(`status = 'delivering'`, queue)}, false)`;

const DELETE_IF_IDLE = prepared(
  'delete-queue-if-idle',
  `
  WITH state AS (SELECT ${isBusy('$2')} AS busy),
  forgotten AS (DELETE FROM rate_log USING state WHERE project_id = $1 AND queue = $2 AND NOT busy),
  deleted AS (DELETE FROM queue USING state WHERE project_id = $1 AND name = $2 AND NOT busy RETURNING 1)
  SELECT CASE WHEN busy THEN 'busy' WHEN EXISTS (SELECT FROM deleted) THEN 'deleted' ELSE 'missing' END AS outcome FROM state`,
);

export async function deleteQueueIfIdle(sql: Sql, projectId: string, name: string) {
  const [row] = await sql.query<{ outcome: 'deleted' | 'busy' | 'missing' }>(DELETE_IF_IDLE, [projectId, name]);
  return row!.outcome;
}
