import { HOUR, MINUTE, SECOND } from '@sendwell/core/time';
import { fromMs, type Sql } from '../db/sql.ts';
import { countBacklog } from './gauges.ts';

/** Every count is kept twice: in small steps for an hour, and in large ones for a day. */
export const FINE = { traffic: 10 * SECOND, destination: MINUTE, keptMs: HOUR + MINUTE };
export const COARSE = { traffic: 10 * MINUTE, destination: HOUR, keptMs: 25 * HOUR };

const TIERS = `(VALUES ${[FINE, COARSE].map((tier) => `(${tier.traffic}, ${tier.destination}, ${tier.keptMs})`).join()})
  AS tier (traffic, destination, kept_ms)`;

/** What one deliverer did for one destination in one fine step. `lag_ms` and `duration_ms` are sums over `attempts`. */
export interface Tally {
  at: number;
  project_id: string;
  /** Empty for work that counts in the totals only. */
  origin: string;
  succeeded: number;
  retried: number;
  failed: number;
  attempts: number;
  lag_ms: number;
  max_lag_ms: number | null;
  duration_ms: number;
  error: string | null;
  error_delivery_id: string | null;
  error_at: number | null;
}

export const startOfStep = (stepMs: string, time: string) => `date_bin(${stepMs} * interval '1 ms', ${time}, 'epoch')`;

/** The value of `column` in the group's row with the latest error. */
const ofLatestError = (column: string) =>
  `(array_agg(${column} ORDER BY error_at DESC) FILTER (WHERE error_at IS NOT NULL))[1]`;

const COUNTS = ['succeeded', 'retried', 'failed', 'attempts'];
const sums = (columns: string[]) => columns.map((column) => `sum(${column})`).join();
const added = (columns: string[]) => columns.map((column) => `${column} = old.${column} + excluded.${column}`).join();
const newer = (column: string) =>
  `${column} = CASE WHEN old.error_at > excluded.error_at THEN old.${column} ELSE coalesce(excluded.${column}, old.${column}) END`;

// Rows are written in key order, so that two deliverers cannot deadlock.
const ADD = `
  WITH tally AS (
    SELECT * FROM ${TIERS}, json_to_recordset($1) AS t(
      at float8, project_id text, origin text, succeeded int, retried int, failed int, attempts int, lag_ms float8,
      max_lag_ms float8, duration_ms float8, error text, error_delivery_id text, error_at float8)
  ),
  traffic AS (
    INSERT INTO traffic_tally AS old (step_ms, at, ${COUNTS.join()}, lag_ms, max_lag_ms)
    SELECT traffic, ${startOfStep('traffic', fromMs('at'))}, ${sums([...COUNTS, 'lag_ms'])}, max(max_lag_ms)
    FROM tally GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (step_ms, at) DO UPDATE
    SET ${added([...COUNTS, 'lag_ms'])}, max_lag_ms = greatest(old.max_lag_ms, excluded.max_lag_ms)
  )
  INSERT INTO destination_tally AS old
    (step_ms, at, project_id, origin, ${COUNTS.join()}, duration_ms, error, error_delivery_id, error_at)
  SELECT destination, ${startOfStep('destination', fromMs('at'))}, project_id, origin, ${sums([...COUNTS, 'duration_ms'])},
    ${ofLatestError('error')}, ${ofLatestError('error_delivery_id')}, ${fromMs('max(error_at)')}
  FROM tally WHERE origin <> '' GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
  ON CONFLICT (step_ms, at, project_id, origin) DO UPDATE
  SET ${added([...COUNTS, 'duration_ms'])}, ${['error', 'error_delivery_id', 'error_at'].map(newer).join()}`;

export async function addTallies(sql: Sql, tallies: Tally[]): Promise<void> {
  await sql.query(ADD, [JSON.stringify(tallies)]);
}

// Deliverers that started together ask at the same moment, so the step is taken before anything is counted.
const TAKE_STEP = `
  INSERT INTO traffic_tally AS old (step_ms, at, max_due)
  VALUES (${FINE.traffic}, ${startOfStep(`${FINE.traffic}`, fromMs('$1'))}, 0)
  ON CONFLICT (step_ms, at) DO UPDATE SET max_due = 0 WHERE old.max_due IS NULL RETURNING 1`;

const SAMPLE = `
  INSERT INTO traffic_tally AS old (step_ms, at, max_due)
  SELECT traffic, ${startOfStep('traffic', fromMs('$1'))}, $2 FROM ${TIERS} ORDER BY 1
  ON CONFLICT (step_ms, at) DO UPDATE SET max_due = greatest(old.max_due, excluded.max_due)`;

/** Notes how much work is due, unless another deliverer has in this step. */
export async function sampleBacklog(sql: Sql, now: number): Promise<void> {
  if ((await sql.query(TAKE_STEP, [now])).length === 0) return;
  const { backlog } = await countBacklog(sql, ['queued', 'blocked']);
  await sql.query(SAMPLE, [now, backlog.queued + backlog.blocked]);
}

const prune = (table: 'traffic' | 'destination') => `
  DELETE FROM ${table}_tally WHERE ctid = ANY (ARRAY(
    SELECT stale.ctid FROM ${TIERS}, LATERAL (
      SELECT ctid FROM ${table}_tally WHERE step_ms = tier.${table} AND at < now() - kept_ms * interval '1 ms'
      ORDER BY at LIMIT 10000 FOR UPDATE SKIP LOCKED
    ) AS stale))`;

const PRUNE = `WITH traffic AS (${prune('traffic')}) ${prune('destination')}`;

/** Deletes a bounded part of what the overview no longer shows. */
export async function pruneTallies(sql: Sql): Promise<void> {
  await sql.query(PRUNE);
}
