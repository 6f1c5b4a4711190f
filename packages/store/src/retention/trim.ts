// Deletes old history row by row. It is slow, and serves only a partition that cannot be emptied in time.
import { BATCH, deleteDeliveries } from '../db/batches.ts';
import type { Database } from '../db/sql.ts';
import { LIVE_CHAIN_JOBS, search } from './survivors.ts';

const ROWS_PER_SEARCH = 100_000;

/** Both statements take the partition and the time. `remove` also takes some of what `find` gave, as JSON. */
export interface Trimming {
  find: string;
  remove: string;
}

export const isOld = (time: string) => `partition = $1 AND ${time} < $2`;

// A row that somebody has locked is left for later.
const DELIVERIES: Trimming = {
  find: `SELECT id FROM outcome WHERE ${isOld('finished_at')} AND NOT EXISTS (SELECT FROM (${LIVE_CHAIN_JOBS}) AS live WHERE live.id = outcome.id)`,
  remove: deleteDeliveries(`
      DELETE FROM outcome WHERE partition = $1 AND id = ANY (ARRAY(
        SELECT id FROM json_to_recordset($3) AS found(id text) WHERE (
          SELECT true FROM outcome WHERE id = found.id AND ${isOld('finished_at')} FOR UPDATE SKIP LOCKED)
      )) RETURNING id, partition`),
};

/** Deletes what finished before a time, and yields how many rows after each step. It returns whether all of it is gone. */
export async function* trimPartition(
  db: Database,
  others: Trimming[],
  partition: number,
  before: Date,
): AsyncGenerator<number, boolean> {
  // Deliveries go first, since the other rows stay for as long as a delivery needs them.
  for (const { find, remove } of [DELIVERIES, ...others]) {
    for (let isFull = true; isFull;) {
      const found = await search(db, `${find} LIMIT ${ROWS_PER_SEARCH}`, [partition, before]);
      let deleted = 0;
      for (let start = 0; start < found.length; start += BATCH) {
        const rows = await db.query(remove, [partition, before, JSON.stringify(found.slice(start, start + BATCH))]);
        deleted += rows.length;
        yield rows.length;
      }
      if (deleted < found.length) return false;
      isFull = found.length === ROWS_PER_SEARCH;
    }
  }
  return true;
}
