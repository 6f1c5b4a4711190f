// What a delivery needs of its run at the moment when it is sent.
import type { Keyring } from '@sendwell/core/keyring';
import { prepared, type Sql, toMs } from '@sendwell/store/db/sql';
import { type Entry, JOURNAL_ROLES, type Run, type RunRef } from '../protocol/model.ts';

export interface RunQuery extends RunRef {
  /** The path of the value in the run's `data` that says whether the delivery is still wanted. */
  guard_path: string[];
  positions: number[];
  /** The end of the journal, or 0 for none. */
  up_to: number;
}

export interface RunSnapshot extends Omit<Run, 'data' | 'finished_at'> {
  /** The value at `guard_path`. */
  guard: string | null;
  /** The entries without their bodies, which `sealed` holds one after another. */
  heads: (Omit<Entry, 'body'> & { length: number })[] | null;
  sealed: Buffer | null;
}

const ENTRIES = 'SELECT * FROM workflow_entry WHERE project_id = wanted.project_id AND run_id = wanted.id';

// One statement, so that the run and its entries are of the same moment.
const READ = prepared(
  'read-for-sending',
  `SELECT wanted.number, run.*, entries.*
   FROM ROWS FROM (json_to_recordset($1) AS (project_id text, id text, guard_path text[], positions int[], up_to int))
     WITH ORDINALITY AS wanted(project_id, id, guard_path, positions, up_to, number),
   LATERAL (
     SELECT project_id, id, name, url, state, in_dlq, labels, round(${toMs('created_at')}) AS created_at, data #>> wanted.guard_path AS guard
     FROM workflow_run WHERE project_id = wanted.project_id AND id = wanted.id LIMIT 1
   ) AS run, LATERAL (
     SELECT string_agg(body, '' ORDER BY position) AS sealed,
       json_agg(json_build_object('position', position, 'message_id', message_id, 'length', octet_length(body)) ORDER BY position) AS heads
     FROM (
       ${ENTRIES} AND position = ANY (wanted.positions)
       UNION ALL
       ${ENTRIES} AND position <= wanted.up_to AND role = ANY ('{${JOURNAL_ROLES.join()}}')
     ) AS entry
   ) AS entries`,
);

/** Gives one result for each query, in order. It is undefined if the run has been deleted. */
export async function readForSending(sql: Sql, queries: RunQuery[]): Promise<(RunSnapshot | undefined)[]> {
  const rows = await sql.query<RunSnapshot & { number: number }>(READ, [JSON.stringify(queries)]);
  const byNumber = new Map(rows.map((row) => [row.number, row]));
  return queries.map((_, index) => byNumber.get(index + 1));
}

export function openEntries(keyring: Keyring, { project_id, heads, sealed }: RunSnapshot): Entry[] {
  let end = 0;
  return (heads ?? []).map((head) => ({
    ...head,
    body: keyring.open(sealed!.subarray(end, (end += head.length)), project_id),
  }));
}
