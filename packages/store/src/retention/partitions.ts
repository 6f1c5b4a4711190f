// History is deleted by emptying whole partitions, which costs the same at any size and gives the disk space back. They
// form a fixed ring, since a new table would stop the subscribers of a publication of all tables.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { HOUR, MINUTE } from '@sendwell/core/time';
import type { Pruning } from '../db/batches.ts';
import { isLockTimeout } from '../db/errors.ts';
import { type Database, lock } from '../db/sql.ts';
import { moveSurvivors } from './survivors.ts';
import { type Trimming, trimPartition } from './trim.ts';

/** More partitions would delete closer to the day, but every list and look-up has to visit each of them. */
const PARTITIONS_PER_RETENTION = 6;

/** An add-on's table that is partitioned like `record`, and holds what deliveries need. */
export interface PartitionedTable {
  name: string;
  /** Moves the rows that deliveries in newer partitions still need out of this one. */
  moveNeeded(db: Database, partition: number): Pruning;
  trimming: Trimming;
}

/** Takes a free partition into use once the current one is old enough. While none is free, the current one stays in use. */
export const rotatePartitions = (db: Database, retentionMs: number) =>
  db.transaction(async (sql) => {
    await lock(sql, 'partitions');
    await sql.query(
      `UPDATE partition SET started_at = now()
       WHERE number = (SELECT min(number) FROM partition WHERE started_at IS NULL)
         AND (SELECT max(started_at) FROM partition) < now() - $1 * interval '1 ms'`,
      [retentionMs / PARTITIONS_PER_RETENTION],
    );
  });

/** One use of a partition. Another deliverer may empty and reuse it at any time, and `since` then no longer matches. */
interface Span {
  number: number;
  started_at: Date;
  /** The same to the microsecond. */
  since: string;
  is_expired: boolean | null;
}

// With the extra hour, any delivery here that finished after the cutoff took over an hour, so `LONG_LIVED` finds it.
const STARTED_BEFORE = `
  SELECT number, started_at, started_at::text AS since, ended_at < $1::timestamptz - interval '1 hour' AS is_expired FROM (
    SELECT *, lead(started_at) OVER (ORDER BY started_at) AS ended_at FROM partition WHERE started_at IS NOT NULL
  ) AS span WHERE started_at < $1 ORDER BY started_at`;

const isStill = ({ number, since }: Span) => `number = ${number} AND started_at = '${since}'`;

/** TRUNCATE needs its tables to itself for a moment, and every statement on them waits while it waits. */
const LOCK_WAIT_MS = 200;

const USERS = `
  SELECT virtualtransaction AS id FROM pg_locks WHERE relation = ANY ($1::regclass[])
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;

/** Whether one transaction, such as a backup, uses the tables for longer than TRUNCATE would wait. */
async function hasLongUser(db: Database, tables: string[]): Promise<boolean> {
  const before = new Set((await db.query<{ id: string }>(USERS, [tables])).map((user) => user.id));
  if (before.size === 0) return false;
  await sleep(LOCK_WAIT_MS);
  return (await db.query<{ id: string }>(USERS, [tables])).some((user) => before.has(user.id));
}

/** Resolves to false if it gave way to another user of the tables, which may be autovacuum. */
async function freePartition(db: Database, span: Span, others: PartitionedTable[]): Promise<boolean> {
  const tables = ['record', 'outcome', 'attempt', ...others.map(({ name }) => name)];
  if (await hasLongUser(db, tables)) return false;
  try {
    await db.pipeline({
      limitWait: [`SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`],
      truncate: [
        `DO $$ BEGIN
           UPDATE partition SET started_at = NULL WHERE ${isStill(span)};
           IF FOUND THEN TRUNCATE ${tables.map((name) => `${name}_${span.number}`).join(', ')}; END IF;
         END $$`,
      ],
    });
    return true;
  } catch (error) {
    if (isLockTimeout(error)) return false;
    throw error;
  }
}

/**
 * Empties the partitions that went out of use before `cutoff`. First it moves their survivors, and what those need, to
 * newer ones. `db` must allow statements that read all of `work`.
 */
export async function* emptyExpiredPartitions(
  db: Database,
  others: PartitionedTable[],
  cutoff: Date,
  wake: (wakeups: Wakeups) => void,
): Pruning {
  for (const span of await db.query<Span>(STARTED_BEFORE, [cutoff])) {
    if (!span.is_expired) return;
    const isClear = yield* moveSurvivors(db, span.number, cutoff, wake);
    if (!isClear) return;
    for (const table of others) yield* table.moveNeeded(db, span.number);
    if (!(await freePartition(db, span, others))) return;
    yield 1;
  }
}

/** The extra hour, and time for the tasks that start and empty a partition to come round. */
const GRACE_MS = HOUR + 10 * MINUTE;
const TRIMS_PER_SPAN = 6;

/**
 * A partition spans more than its share if the ring was full, no deliverer ran, or the period has been shortened. Its
 * oldest rows cannot wait for its newest, so they are deleted in slices, and its start moves up to match.
 */
export async function* trimLongPartitions(
  db: Database,
  others: PartitionedTable[],
  cutoff: Date,
  retentionMs: number,
): Pruning {
  const spanMs = retentionMs / PARTITIONS_PER_RETENTION;
  const deadline = cutoff.getTime() - spanMs - GRACE_MS;
  const span = (await db.query<Span>(STARTED_BEFORE, [cutoff])).find(({ is_expired }) => !is_expired);
  if (!span || span.started_at.getTime() >= deadline) return;
  const before = new Date(deadline + spanMs / TRIMS_PER_SPAN);
  if (
    yield* trimPartition(
      db,
      others.map(({ trimming }) => trimming),
      span.number,
      before,
    )
  )
    await db.query(`UPDATE partition SET started_at = $1 WHERE ${isStill(span)}`, [before]);
}
