// History is deleted by dropping whole partitions, which costs the same at any size and gives the disk space back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { isLockTimeout } from '../errors.ts';
import { type Database, lock } from '../sql.ts';
import type { Pruning } from './batches.ts';
import { moveNeededEvents } from './events.ts';
import { moveSurvivors } from './survivors.ts';

/** More partitions would delete closer to the day, but every list and look-up has to visit each of them. */
const PARTITIONS_PER_RETENTION = 6;

/**
 * Starts a new partition once the current one is old enough. It is made in one call and taken into use in the next,
 * so that no statement can choose a partition that did not exist when it was planned.
 */
export const rotatePartitions = (db: Database, retentionMs: number) =>
  db.transaction(async (sql) => {
    await lock(sql, 'partitions');
    await sql.query(
      `WITH started AS (UPDATE partition SET started_at = now() WHERE started_at IS NULL)
       SELECT add_partition(max(number) + 1) FROM partition
       HAVING every(started_at IS NOT NULL) AND max(started_at) < now() - $1 * interval '1 ms'`,
      [retentionMs / PARTITIONS_PER_RETENTION],
    );
  });

// With the extra hour, any delivery here that finished after the cutoff took over an hour, so `LONG_LIVED` finds it.
const EXPIRED = `
  SELECT number FROM (SELECT number, lead(started_at) OVER (ORDER BY number) AS ended_at FROM partition) AS span
  WHERE ended_at < $1::timestamptz - interval '1 hour' ORDER BY number`;

/** A drop needs the partitioned tables to itself for a moment, and every statement on them waits while it waits. */
const LOCK_WAIT_MS = 200;

const USERS = `
  SELECT virtualtransaction AS id FROM pg_locks WHERE relation = ANY ('{record,outcome,attempt,event}'::regclass[])
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

/** Whether one transaction, such as a backup, uses the tables for longer than a drop would wait. */
async function hasLongUser(db: Database): Promise<boolean> {
  const before = new Set((await db.query<{ id: string }>(USERS)).map((user) => user.id));
  if (before.size === 0) return false;
  await sleep(LOCK_WAIT_MS);
  return (await db.query<{ id: string }>(USERS)).some((user) => before.has(user.id));
}

/** Resolves to false if it gave way to another user of the tables. */
async function dropPartition(db: Database, number: number): Promise<boolean> {
  if (await hasLongUser(db)) return false;
  try {
    await db.pipeline(
      [`SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`],
      [`DROP TABLE IF EXISTS record_${number}, outcome_${number}, attempt_${number}, event_${number}`],
      ['DELETE FROM partition WHERE number = $1', [number]],
    );
    return true;
  } catch (error) {
    if (isLockTimeout(error)) return false;
    throw error;
  }
}

/**
 * Drops the partitions that went out of use before `cutoff`. First it moves their survivors, and the events of those, to
 * newer ones. `db` must allow statements that read all of `work`.
 */
export async function* dropExpiredPartitions(db: Database, cutoff: Date, wake: (wakeups: Wakeups) => void): Pruning {
  for (const { number } of await db.query<{ number: number }>(EXPIRED, [cutoff])) {
    const isClear = yield* moveSurvivors(db, number, cutoff, wake);
    if (!isClear) return;
    yield* moveNeededEvents(db, number);
    if (!(await dropPartition(db, number))) return;
    yield 1;
  }
}
