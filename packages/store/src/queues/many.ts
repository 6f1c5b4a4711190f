// The steps of a change of limits, for many queues at once. Most have no work, and need nothing but their row.
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Limits } from '@sendwell/core/queues/objects';
import { type OrmTransaction, sqlIn } from '../db/prisma.ts';
import type { Database, Sql } from '../db/sql.ts';
import { updateRows } from '../db/update-rows.ts';
import { lockLimits } from '../engine/groups.ts';
import { isBusy, limitRunning, wakeupsOfQueue, withRegrouping } from './settings.ts';

export type NamedLimits = Limits & { name: string };

const BUSY = `SELECT given FROM unnest($2::text[]) AS given WHERE ${isBusy('given')}`;

/** Those that have unfinished work. */
export async function busyAmong<Queue extends { name: string }>(sql: Sql, projectId: string, queues: Queue[]) {
  if (queues.length === 0) return [];
  const rows = await sql.query<{ given: string }>(BUSY, [projectId, queues.map(({ name }) => name)]);
  return queues.filter(({ name }) => rows.some(({ given }) => given === name));
}

/** `writeQueue` for each. Call it last in a transaction, inside `changingLimits`. */
export async function writeQueues(
  tx: OrmTransaction,
  project_id: string,
  queues: NamedLimits[],
  now: Date,
  from_apply = false,
) {
  if (queues.length === 0) return;
  const sql = sqlIn(tx);
  const rows = queues.map((queue) => ({ ...queue, project_id, updated_at: now }));
  const data = rows.map((row) => ({ ...row, from_apply, created_at: now }));
  const { count } = await tx.queue.createMany({ data, skipDuplicates: true });
  if (count < rows.length) await updateRows(sql, 'queue', ['project_id', 'name'], rows);
  await sql.query(...lockLimits([project_id]));
  const limited = queues.filter(({ parallelism, ordered }) => parallelism || ordered);
  for (const queue of await busyAmong(sql, project_id, limited)) await limitRunning(sql, project_id, queue);
}

/** `withRegrouping` for each. It gives the wake-ups to publish. */
export async function changingLimits(
  db: Database,
  projectId: string,
  queues: NamedLimits[],
  commit: () => Promise<void>,
): Promise<Wakeups> {
  let change = commit;
  for (const { name, ordered } of await busyAmong(db, projectId, queues)) {
    const inner = change;
    change = () => withRegrouping(db, projectId, name, ordered, inner);
  }
  await change();
  const wakeups = [];
  for (const { name } of await busyAmong(db, projectId, queues))
    wakeups.push(await wakeupsOfQueue(db, projectId, name));
  return mergeWakeups(wakeups);
}
