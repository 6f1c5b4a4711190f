// Named queues and flow-control keys, by their names in the engine.
import type { Queue } from '@sendwell/core/queues/objects';
import type { RateLog } from '@sendwell/core/queues/rate';
import { IS_WAITING } from '@sendwell/store/engine/work-sql';
import type { Sql } from '@sendwell/store/sql';
import { QUEUE_PREFIX } from '../protocol/flow.ts';

export interface QueueRow extends Queue {
  log: RateLog | null;
  created_at: Date;
  updated_at: Date;
  waiting: number;
  running: number;
}

const countOf = (status: string) =>
  `(SELECT count(*) FROM work WHERE ${status} AND project_id = $1 AND work.queue = q.name)`;

const READ = `
  SELECT q.*, (SELECT to_json(log) FROM rate_log log WHERE project_id = $1 AND queue = q.name) AS log,
    ${countOf(IS_WAITING)} AS waiting, ${countOf(`status = 'delivering'`)} AS running
  FROM queue q WHERE project_id = $1`;

export const findCountedQueue = async (sql: Sql, projectId: string, name: string) =>
  (await sql.query<QueueRow>(`${READ} AND name = $2`, [projectId, name]))[0];

export const listNamedQueues = (sql: Sql, projectId: string) =>
  sql.query<QueueRow>(`${READ} AND name LIKE '${QUEUE_PREFIX}%' ORDER BY name`, [projectId]);
