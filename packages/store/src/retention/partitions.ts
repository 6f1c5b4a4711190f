// History is deleted by dropping whole partitions, which costs the same at any size and gives the disk space back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { MIB } from '@sendwell/core/fields';
import { readDeliveries, wakeupsAfterChange } from '../deliveries/columns.ts';
import { CURRENT_PARTITION, IS_UNFINISHED } from '../engine/work-sql.ts';
import { isLockTimeout } from '../errors.ts';
import { LONG_LIVED } from '../lists/sources.ts';
import { type Database, lock } from '../sql.ts';
import type { Pruning } from './batches.ts';
import { moveNeededEvents } from './events.ts';
import { moveToPartitions } from './move.ts';

/** More partitions would delete closer to the day, but every list and look-up has to visit each of them. */
const PARTITIONS_PER_RETENTION = 6;
const SURVIVORS_PER_SEARCH = 100_000;
const MOVES_PER_STEP = 200;
const BYTES_PER_STEP = 8 * MIB;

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

// One statement, so that a delivery cannot escape it by changing its state. A job stays while its chain is live.
const SURVIVORS = `
  SELECT id, max(target) AS target, (
    SELECT json_build_object('project_id', project_id, 'bytes', octet_length(payload)) FROM record
    WHERE id = survivor.id AND partition = $1
  ) AS record FROM (
    SELECT id, ${CURRENT_PARTITION} AS target FROM work WHERE partition = $1
    UNION ALL
    SELECT id, (SELECT max(number) FROM partition WHERE started_at <= finished_at) FROM outcome
    WHERE partition = $1 AND ${LONG_LIVED} AND finished_at >= $2
    UNION ALL
    SELECT member.id, ${CURRENT_PARTITION} FROM (
      SELECT DISTINCT job.* FROM work, LATERAL (
        SELECT project_id, original_request_id FROM record WHERE id = work.id AND partition = work.partition LIMIT 1
      ) AS job WHERE work.id LIKE 'job%'
    ) AS chain, LATERAL (
      SELECT id FROM record WHERE partition = $1 AND project_id = chain.project_id AND original_request_id = chain.original_request_id
      OFFSET 0
    ) AS member
    LIMIT ${SURVIVORS_PER_SEARCH}
  ) AS survivor GROUP BY id`;

interface Survivor {
  id: string;
  target: number;
  record: { project_id: string; bytes: number };
}

// A row that somebody has locked is left for the next search, so moving never waits and never deadlocks.
const LOCK_SURVIVORS = `
  SELECT id, target FROM json_to_recordset($2) AS survivor(id text, target int, record json)
  WHERE (SELECT true FROM work WHERE ${IS_UNFINISHED} AND project_id = record ->> 'project_id' AND id = survivor.id
      AND partition = $1 FOR UPDATE SKIP LOCKED)
    OR (SELECT true FROM outcome WHERE id = survivor.id AND partition = $1 FOR UPDATE SKIP LOCKED)`;

function* inSteps(survivors: Survivor[]): Generator<Survivor[]> {
  for (let start = 0, end = 0; start < survivors.length; start = end) {
    for (let bytes = 0; end < survivors.length && end - start < MOVES_PER_STEP && bytes < BYTES_PER_STEP; end++)
      bytes += survivors[end]!.record.bytes;
    yield survivors.slice(start, end);
  }
}

const moveSurvivors = (db: Database, partition: number, survivors: Survivor[]) =>
  db.transaction(async (sql) => {
    const moves = await sql.query<Survivor>(LOCK_SURVIVORS, [partition, JSON.stringify(survivors)]);
    await moveToPartitions(sql, partition, moves);
    return readDeliveries(
      sql,
      moves.map((move) => move.id),
    );
  });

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
 * Drops the partitions that were left before `cutoff`. First it moves what must outlive them to newer ones: unfinished
 * work, work that finished after `cutoff`, the jobs of live chains, and the events of all these.
 * `db` must allow statements that read all of `work`.
 */
export async function* dropExpiredPartitions(db: Database, cutoff: Date, wake: (wakeups: Wakeups) => void): Pruning {
  for (const { number } of await db.query<{ number: number }>(EXPIRED, [cutoff])) {
    for (;;) {
      const scan = await db.pipeline<[unknown[], Survivor[]]>(
        ['SET LOCAL enable_seqscan = on'],
        [SURVIVORS, [number, cutoff]],
      );
      if (scan[1].length === 0) break;
      let moved = 0;
      for (const survivors of inSteps(scan[1])) {
        const rows = await moveSurvivors(db, number, survivors);
        wake(wakeupsAfterChange(rows));
        moved += rows.length;
        yield rows.length;
      }
      if (moved === 0) return;
    }
    yield* moveNeededEvents(db, number);
    if (!(await dropPartition(db, number))) return;
    yield 1;
  }
}
