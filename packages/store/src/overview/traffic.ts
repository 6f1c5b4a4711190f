import { fromMs, type Sql, toMs } from '../db/sql.ts';
import { startOfStep } from './tallies.ts';

export interface TrafficPoint {
  at: number;
  succeeded: number;
  retried: number;
  failed: number;
  attempts: number;
  /** From the time an attempt was due to its start. */
  mean_lag_ms: number | null;
  max_lag_ms: number | null;
  /** Null while no deliverer ran to see it. */
  max_due: number | null;
}

const total = (column: string) => `coalesce(sum(${column}), 0)::bigint AS ${column}`;

const TRAFFIC = `
  SELECT ${toMs('point')} AS at, ${['succeeded', 'retried', 'failed', 'attempts'].map(total).join()},
    sum(lag_ms) / nullif(sum(attempts), 0) AS mean_lag_ms, max(max_lag_ms) AS max_lag_ms, max(max_due) AS max_due
  FROM generate_series(${fromMs('$1')}, now(), $3::int * interval '1 ms') AS point
  LEFT JOIN traffic_tally ON step_ms = $2 AND at >= ${fromMs('$1')} AND ${startOfStep('$3::int', 'at')} = point
  GROUP BY point ORDER BY point`;

/** One point for every `pointMs` from `since` to now. Both are multiples of the stored `stepMs`. */
export const readTraffic = (sql: Sql, since: number, stepMs: number, pointMs: number) =>
  sql.query<TrafficPoint>(TRAFFIC, [since, stepMs, pointMs]);
