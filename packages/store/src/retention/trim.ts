// Deletes old history row by row. It is slow, and serves only a partition that cannot be emptied in time.
import { BATCH, deleteDeliveries } from '../db/batches.ts';
import type { Database } from '../db/sql.ts';
import { LIVE_CHAIN_JOBS, search } from './survivors.ts';

const ROWS_PER_SEARCH = 100_000;

const isOld = (time: string) => `partition = $1 AND ${time} < $2`;
const IS_UNWANTED = `${isOld('created_at')} AND NOT EXISTS (SELECT FROM record WHERE event_id = event.id)`;

// Requests go first, since an event stays for as long as it has any. A row that somebody has locked is left for later.
const KINDS = [
  {
    find: `SELECT id FROM outcome WHERE ${isOld('finished_at')} AND NOT EXISTS (SELECT FROM (${LIVE_CHAIN_JOBS}) AS live WHERE live.id = outcome.id)`,
    remove: deleteDeliveries(`
      DELETE FROM outcome WHERE partition = $1 AND id = ANY (ARRAY(
        SELECT id FROM json_to_recordset($3) AS found(id text) WHERE (
          SELECT true FROM outcome WHERE id = found.id AND ${isOld('finished_at')} FOR UPDATE SKIP LOCKED)
      )) RETURNING id, partition`),
  },
  {
    find: `SELECT project_id, id FROM event WHERE ${IS_UNWANTED}`,
    remove: `
      DELETE FROM event WHERE partition = $1 AND ctid = ANY (ARRAY(
        SELECT locked.ctid FROM json_to_recordset($3) AS found(project_id text, id text), LATERAL (
          SELECT ctid FROM event WHERE project_id = found.project_id AND id = found.id AND ${IS_UNWANTED} FOR UPDATE SKIP LOCKED
        ) AS locked
      )) RETURNING 1`,
  },
];

/** Deletes what finished before a time, and yields how many rows after each step. It returns whether all of it is gone. */
export async function* trimPartition(db: Database, partition: number, before: Date): AsyncGenerator<number, boolean> {
  for (const { find, remove } of KINDS) {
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
