// A queue's row. Deliverers read it with each claim, so a change applies to what is already waiting.
import type { Queue, QueueSettings } from '@sendwell/core/queues/objects';
import { IS_WAITING } from '../deliveries/columns.ts';
import type { Sql } from '../sql.ts';

const SETTINGS = ['paused', 'ordered', 'parallelism', 'rate_limit', 'rate_period_ms'] as const;

export const QUEUE_COLUMNS = `name, ${SETTINGS.join(', ')}, created_at, updated_at`;

export async function findQueue(sql: Sql, projectId: string, name: string): Promise<Queue | undefined> {
  const text = `SELECT ${QUEUE_COLUMNS} FROM queue WHERE project_id = $1 AND name = $2`;
  return (await sql.query<Queue>(text, [projectId, name]))[0];
}

/** Creates or changes it, and keeps what is undefined. The log of starts is kept too, so a change grants no burst. */
export async function saveQueue(
  sql: Sql,
  projectId: string,
  name: string,
  changes: Partial<QueueSettings>,
): Promise<Queue> {
  const given = SETTINGS.filter((column) => changes[column] !== undefined);
  const values = [projectId, name, ...given.map((column) => changes[column])];
  const [queue] = await sql.query<Queue>(
    `INSERT INTO queue (${['project_id', 'name', ...given].join(', ')})
     VALUES (${values.map((_, index) => `$${index + 1}`).join(', ')})
     ON CONFLICT (project_id, name) DO UPDATE SET ${[...given, 'updated_at'].map((column) => `${column} = excluded.${column}`).join(', ')}
     RETURNING ${QUEUE_COLUMNS}`,
    values,
  );
  return queue!;
}

const firstWith = (status: string) => `(
  SELECT true FROM delivery WHERE ${status} AND project_id = $1 AND queue = $2 ORDER BY concurrency_key LIMIT 1)`;

const DELETE_IF_IDLE = `
  WITH work AS (SELECT coalesce(${firstWith(IS_WAITING)}, ${firstWith(`status = 'delivering'`)}, false) AS busy),
  deleted AS (DELETE FROM queue USING work WHERE project_id = $1 AND name = $2 AND NOT busy RETURNING 1)
  SELECT CASE WHEN busy THEN 'busy' WHEN EXISTS (SELECT FROM deleted) THEN 'deleted' ELSE 'missing' END AS outcome FROM work`;

export async function deleteQueueIfIdle(sql: Sql, projectId: string, name: string) {
  const [row] = await sql.query<{ outcome: 'deleted' | 'busy' | 'missing' }>(DELETE_IF_IDLE, [projectId, name]);
  return row!.outcome;
}
