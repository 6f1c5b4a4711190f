import { type Pace, PACE_WINDOW_MS } from '@sendwell/core/queues/pace';
import { fromMs, prepared, type Sql, toMs } from '../db/sql.ts';

export interface QueuePace extends Pace {
  project_id: string;
  queue: string;
}

const WINDOW = `interval '${PACE_WINDOW_MS} ms'`;
const WAS_IDLE = `old.last_at < excluded.first_at - ${WINDOW}`;
const FIRST = 'least(old.first_at, excluded.first_at)';
const LAST = 'greatest(old.last_at, excluded.last_at)';

// A span that outgrows the window is cut back to it, and its count in proportion, so older work fades from the average.
// Rows are written in key order, so that two deliverers cannot deadlock.
const ADD = prepared(
  'add-paces',
  `INSERT INTO queue_pace AS old (project_id, queue, finished, first_at, last_at)
   SELECT project_id, queue, sum(finished), ${fromMs('min(first_at)')}, ${fromMs('max(last_at)')}
   FROM json_to_recordset($1) AS pace(project_id text, queue text, finished int, first_at float8, last_at float8)
   GROUP BY 1, 2 ORDER BY 1, 2
   ON CONFLICT (project_id, queue) DO UPDATE SET last_at = ${LAST},
     first_at = CASE WHEN ${WAS_IDLE} THEN excluded.first_at ELSE greatest(${FIRST}, ${LAST} - ${WINDOW}) END,
     finished = CASE WHEN ${WAS_IDLE} THEN excluded.finished
       ELSE (old.finished + excluded.finished) / greatest(1, ${toMs(`${LAST} - ${FIRST}`)} / ${PACE_WINDOW_MS}) END`,
);

export async function addPaces(sql: Sql, paces: QueuePace[]): Promise<void> {
  await sql.query(ADD, [JSON.stringify(paces)]);
}

export async function readPaces(sql: Sql, projectId: string, names: string[]): Promise<Map<string, Pace>> {
  const rows = await sql.query<Pace & { queue: string }>(
    `SELECT queue, finished, ${toMs('first_at')} AS first_at, ${toMs('last_at')} AS last_at FROM queue_pace
     WHERE project_id = $1 AND queue = ANY ($2)`,
    [projectId, names],
  );
  return new Map(rows.map((row) => [row.queue, row]));
}

/** Keeps the table to the queues that have been busy lately. */
export async function prunePaces(sql: Sql): Promise<void> {
  await sql.query(`
    DELETE FROM queue_pace WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM queue_pace WHERE last_at < now() - 2 * ${WINDOW} LIMIT 100000 FOR UPDATE SKIP LOCKED))`);
}
