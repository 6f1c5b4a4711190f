import { ID_PREFIX } from '@sendwell/core/delivery/model';
import type { Database, Sql } from '@sendwell/store/db/sql';
import { lockLimits } from '@sendwell/store/engine/groups';
import { FLOW_PREFIX, type FlowLimits } from '../protocol/flow.ts';
import { lockFlows } from './queue-setup.ts';

export interface Pins {
  parallelism: boolean;
  rate: boolean;
}

/** The keys that a filter's values name. A value with commas is a list, unless the project has a key of just that name. */
export async function flowKeysIn(sql: Sql, projectId: string, values: string[] | undefined) {
  if (!values?.some((value) => value.includes(','))) return values;
  const known = await sql.query<{ name: string }>('SELECT name FROM queue WHERE project_id = $1 AND name = ANY ($2)', [
    projectId,
    values.map((value) => FLOW_PREFIX + value),
  ]);
  const names = new Set(known.map(({ name }) => name));
  return values.flatMap((value) => (names.has(FLOW_PREFIX + value) ? value : value.split(/, ?/)));
}

const PIN = `
  WITH pin AS (
    INSERT INTO qstash_pin AS pin (project_id, queue, parallelism, rate) VALUES ($1, $2, $3::int IS NOT NULL, $4::int IS NOT NULL)
    ON CONFLICT (project_id, queue) DO UPDATE SET
      parallelism = pin.parallelism OR excluded.parallelism, rate = pin.rate OR excluded.rate
  )
  INSERT INTO queue (project_id, name, parallelism, rate_limit, rate_period_ms) VALUES ($1, $2, $3, $4, $5)
  ON CONFLICT (project_id, name) DO UPDATE SET parallelism = coalesce($3, queue.parallelism),
    rate_limit = coalesce($4, queue.rate_limit), rate_period_ms = coalesce($5, queue.rate_period_ms),
    updated_at = statement_timestamp()`;

/** Sets the limits that are given, and keeps messages from changing them. */
export const pinFlow = (db: Database, projectId: string, queue: string, limits: FlowLimits) =>
  db.transaction(async (sql) => {
    await lockFlows(sql, projectId);
    await sql.query(PIN, [projectId, queue, limits.parallelism, limits.rate, limits.periodMs]);
  });

/** The limits stay as they are until a message brings others. */
export const unpinFlow = (sql: Sql, projectId: string, queue: string, unpin: Pins) =>
  sql.query(
    'UPDATE qstash_pin SET parallelism = parallelism AND NOT $3, rate = rate AND NOT $4 WHERE project_id = $1 AND queue = $2',
    [projectId, queue, unpin.parallelism, unpin.rate],
  );

/** Call it in a transaction. It takes the lock on limits, so that a fetch in progress cannot write the old count back. */
export async function resetRate(sql: Sql, projectId: string, queue: string): Promise<void> {
  await sql.query(...lockLimits([projectId]));
  await sql.query('DELETE FROM rate_log WHERE project_id = $1 AND queue = $2', [projectId, queue]);
  await sql.query('UPDATE queue SET updated_at = now() WHERE project_id = $1 AND name = $2', [projectId, queue]);
}

const QSTASH_ID_PREFIXES = [ID_PREFIX.message, ID_PREFIX.message_callback, ID_PREFIX.step, ID_PREFIX.step_callback];

/** The deliverers' slots, and how many of them this project's messages hold. */
export async function readGlobalParallelism(sql: Sql, projectId: string) {
  const [row] = await sql.query<{ parallelismMax: number; parallelismCount: number }>(
    `SELECT (SELECT coalesce(sum(slots), 0) FROM deliverer) AS "parallelismMax", count(*) AS "parallelismCount"
     FROM work WHERE status = 'delivering' AND project_id = $1 AND left(id, 3) = ANY ($2)`,
    [projectId, QSTASH_ID_PREFIXES],
  );
  return row!;
}
