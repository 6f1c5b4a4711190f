// Named queues and flow-control keys, by their names in the engine.
import { QUEUE_PREFIX } from '@sendwell/core/qstash/flow';
import type { RateState } from '@sendwell/core/queues/rate';
import { IS_WAITING } from '../deliveries/columns.ts';
import type { Sql } from '../sql.ts';

export interface QueueRow {
  name: string;
  paused: boolean;
  parallelism: number | null;
  rate_limit: number | null;
  rate_period_ms: number | null;
  rate_state: RateState | null;
  created_at: Date;
  updated_at: Date;
  waiting: number;
  running: number;
}

const countOf = (status: string) =>
  `(SELECT count(*) FROM delivery WHERE ${status} AND project_id = $1 AND delivery.queue = q.name)`;

const READ = `
  SELECT q.*, ${countOf(IS_WAITING)} AS waiting, ${countOf(`status = 'delivering'`)} AS running
  FROM queue q WHERE project_id = $1`;

export const findQueue = async (sql: Sql, projectId: string, name: string) =>
  (await sql.query<QueueRow>(`${READ} AND name = $2`, [projectId, name]))[0];

export const listNamedQueues = (sql: Sql, projectId: string) =>
  sql.query<QueueRow>(`${READ} AND name LIKE '${QUEUE_PREFIX}%' ORDER BY name`, [projectId]);

// A queue is ordered exactly when it takes one message at a time.
const SAVE = `
  INSERT INTO queue (project_id, name, parallelism, ordered, paused)
  VALUES ($1, $2, coalesce($3, 1), coalesce($3, 1) = 1, coalesce($4, false))
  ON CONFLICT (project_id, name) DO UPDATE SET parallelism = coalesce($3, queue.parallelism),
    ordered = coalesce($3, queue.parallelism) = 1, paused = coalesce($4, queue.paused), updated_at = statement_timestamp()`;

/** Keeps what is left out. */
export const saveNamedQueue = (
  sql: Sql,
  projectId: string,
  name: string,
  settings: { parallelism?: number | null; paused?: boolean | null },
) => sql.query(SAVE, [projectId, name, settings.parallelism, settings.paused]);

/** False if there is no such queue, or if messages remain in it. */
export async function deleteIfEmpty(sql: Sql, projectId: string, name: string): Promise<boolean> {
  const unfinished = (status: string) =>
    `EXISTS (SELECT FROM delivery WHERE ${status} AND project_id = $1 AND delivery.queue = $2)`;
  const deleted = await sql.query(
    `DELETE FROM queue WHERE project_id = $1 AND name = $2
     AND NOT ${unfinished(IS_WAITING)} AND NOT ${unfinished(`status = 'delivering'`)} RETURNING 1`,
    [projectId, name],
  );
  return deleted.length > 0;
}
