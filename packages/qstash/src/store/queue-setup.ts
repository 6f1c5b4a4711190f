import { type Database, lock, prepared, type Sql } from '@sendwell/store/db/sql';
import { type QueueSetup, QUEUE_PREFIX } from '../protocol/flow.ts';

// The rows that are missing or differ from what the messages ask for. A new named queue takes one message at a time.
const CHANGES = `
  SELECT $1::text AS project_id, g.name, g.named, wanted.*
  FROM json_to_recordset($2) AS g(name text, named bool, sets bool, parallelism int, rate int, "periodMs" float8)
  LEFT JOIN queue q ON q.project_id = $1 AND q.name = g.name
  LEFT JOIN qstash_pin pin ON pin.project_id = $1 AND pin.queue = g.name,
  LATERAL (SELECT
    CASE WHEN g.named THEN 1 WHEN pin.parallelism THEN q.parallelism ELSE g.parallelism END AS parallelism,
    CASE WHEN pin.rate THEN q.rate_limit ELSE g.rate END AS rate_limit,
    CASE WHEN pin.rate THEN q.rate_period_ms ELSE g."periodMs" END AS rate_period_ms
  ) AS wanted
  WHERE q.name IS NULL OR (g.sets AND (q.parallelism, q.rate_limit, q.rate_period_ms)
    IS DISTINCT FROM (wanted.parallelism, wanted.rate_limit, wanted.rate_period_ms))`;

const FIND_CHANGE = prepared('find-queue-change', `${CHANGES} LIMIT 1`);

const APPLY_CHANGES = prepared(
  'apply-queue-changes',
  `INSERT INTO queue (project_id, name, ordered, parallelism, rate_limit, rate_period_ms) ${CHANGES} ORDER BY g.name
  ON CONFLICT (project_id, name) DO UPDATE SET parallelism = excluded.parallelism, rate_limit = excluded.rate_limit,
    rate_period_ms = excluded.rate_period_ms, updated_at = statement_timestamp()
  WHERE NOT excluded.ordered`,
);

/** Of several for one key, the last that brings limits counts. */
function valuesOf(projectId: string, setups: QueueSetup[]) {
  const limits = new Map<string, QueueSetup['limits']>();
  for (const setup of setups) limits.set(setup.name, setup.limits ?? limits.get(setup.name));
  const rows = [...limits].map(([name, given]) => ({
    name,
    named: name.startsWith(QUEUE_PREFIX),
    sets: !!given,
    ...given,
  }));
  return [projectId, JSON.stringify(rows)];
}

/** Keeps a message's limits from overwriting those that are being pinned at the same moment. */
export const lockFlows = (sql: Sql, projectId: string) => lock(sql, `qstash flows ${projectId}`);

const needsChange = async (sql: Sql, projectId: string, setups: QueueSetup[]) =>
  setups.length > 0 && (await sql.query(FIND_CHANGE, valuesOf(projectId, setups))).length > 0;

async function applyChanges(sql: Sql, projectId: string, setups: QueueSetup[]): Promise<void> {
  await lockFlows(sql, projectId);
  await sql.query(APPLY_CHANGES, valuesOf(projectId, setups));
}

/** Creates the queues and keys that are new, and sets limits that are not pinned. Most calls only read. */
export async function setUpQueues(db: Database, projectId: string, setups: QueueSetup[]): Promise<void> {
  if (await needsChange(db, projectId, setups)) await db.transaction((sql) => applyChanges(sql, projectId, setups));
}

/** The same, in the caller's transaction. */
export async function setUpQueuesIn(sql: Sql, projectId: string, setups: QueueSetup[]): Promise<void> {
  if (await needsChange(sql, projectId, setups)) await applyChanges(sql, projectId, setups);
}
