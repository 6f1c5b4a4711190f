// A survivor is a delivery that must outlive its partition: unfinished work, work that finished after the cutoff, or a job
// of a live chain.
import { MIB } from '@sendwell/core/bytes';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Database } from '../db/sql.ts';
import { readDeliveries, wakeupsAfterChange } from '../deliveries/columns.ts';
import { moveToPartitions } from '../engine/move-partition.ts';
import { IS_UNFINISHED, partitionAt } from '../engine/work-sql.ts';
import { LONG_LIVED } from '../lists/sources.ts';

const SURVIVORS_PER_SEARCH = 100_000;
const MOVES_PER_STEP = 200;
const BYTES_PER_STEP = 8 * MIB;

/** The jobs in partition $1 whose chain has a job that is unfinished. */
export const LIVE_CHAIN_JOBS = `
  SELECT member.id FROM (
    SELECT DISTINCT job.* FROM work, LATERAL (
      SELECT project_id, original_request_id FROM record WHERE id = work.id AND partition = work.partition LIMIT 1
    ) AS job WHERE work.id LIKE 'job%'
  ) AS chain, LATERAL (
    SELECT id FROM record WHERE partition = $1 AND project_id = chain.project_id AND original_request_id = chain.original_request_id
    OFFSET 0
  ) AS member`;

// One statement, so that a delivery cannot escape it by changing its state. It finds nothing in a partition that another
// deliverer has emptied and taken into use again.
const SURVIVORS = `
  SELECT id, ${partitionAt('needed_at')} AS target, (
    SELECT json_build_object('project_id', project_id, 'bytes', octet_length(payload)) FROM record
    WHERE id = survivor.id AND partition = $1
  ) AS record FROM (
    SELECT id, max(needed_at) AS needed_at FROM (
      SELECT id, 'infinity'::timestamptz AS needed_at FROM work WHERE partition = $1
      UNION ALL
      SELECT id, finished_at FROM outcome WHERE partition = $1 AND ${LONG_LIVED} AND finished_at >= $2
      UNION ALL
      SELECT id, 'infinity' FROM (${LIVE_CHAIN_JOBS}) AS live
      LIMIT ${SURVIVORS_PER_SEARCH}
    ) AS found GROUP BY id
  ) AS survivor WHERE EXISTS (SELECT FROM partition WHERE number = $1 AND started_at < $2)`;

/** Runs a query that has no index to go by. */
export const search = async <Row>(db: Database, text: string, values: unknown[]) =>
  (await db.pipeline<{ rows: Row[] }>({ allowScan: ['SET LOCAL enable_seqscan = on'], rows: [text, values] })).rows;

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

const moveStep = (db: Database, partition: number, survivors: Survivor[]) =>
  db.transaction(async (sql) => {
    const moves = await sql.query<Survivor>(LOCK_SURVIVORS, [partition, JSON.stringify(survivors)]);
    await moveToPartitions(sql, partition, moves);
    return readDeliveries(
      sql,
      moves.map((move) => move.id),
    );
  });

/**
 * Moves a partition's survivors to newer ones, and yields how many after each step. It returns whether the partition is
 * clear of them, and gives up when all that are left are locked.
 */
export async function* moveSurvivors(
  db: Database,
  partition: number,
  cutoff: Date,
  wake: (wakeups: Wakeups) => void,
): AsyncGenerator<number, boolean> {
  for (;;) {
    const found = await search<Survivor>(db, SURVIVORS, [partition, cutoff]);
    if (found.length === 0) return true;
    let moved = 0;
    for (const survivors of inSteps(found)) {
      const rows = await moveStep(db, partition, survivors);
      wake(wakeupsAfterChange(rows));
      moved += rows.length;
      yield rows.length;
    }
    if (moved === 0) return false;
  }
}
