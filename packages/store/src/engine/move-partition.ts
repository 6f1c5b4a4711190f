import type { Sql } from '../db/sql.ts';
import { UNFINISHED } from './work-sql.ts';

const moveRows = (table: string, id: string) =>
  `UPDATE ${table} SET partition = m.target FROM move m WHERE ${table}.${id} = ANY (ARRAY[m.id]) AND partition = $1`;

// The statuses come from `records`, so that the planner cannot start from all of `work`.
const MOVE = `
  WITH move AS MATERIALIZED (SELECT * FROM json_to_recordset($2) AS move(id text, target int)
  ), records AS (${moveRows('record', 'id')} RETURNING record.project_id, m.*, ${UNFINISHED} AS statuses
  ), outcomes AS (${moveRows('outcome', 'id')}
  ), attempts AS (${moveRows('attempt', 'delivery_id')}
  )
  UPDATE work SET partition = r.target FROM records r
  WHERE status = ANY (r.statuses) AND work.project_id = r.project_id AND work.id = r.id`;

/** Moves deliveries, whole, out of one partition. The caller holds the lock on each one's row of `work` or `outcome`. */
export async function moveToPartitions(sql: Sql, from: number, moves: { id: string; target: number }[]): Promise<void> {
  await sql.query(MOVE, [from, JSON.stringify(moves)]);
}
