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

const traffic = (tallies: string) => `
  SELECT ${toMs('point')} AS at, ${['succeeded', 'retried', 'failed', 'attempts'].map(total).join()},
    sum(lag_ms) / nullif(sum(attempts), 0) AS mean_lag_ms, max(max_lag_ms) AS max_lag_ms, max(max_due) AS max_due
  FROM generate_series(${fromMs('$1')}, now(), $3::int * interval '1 ms') AS point
  LEFT JOIN ${tallies} ON step_ms = $2 AND at >= ${fromMs('$1')} AND ${startOfStep('$3::int', 'at')} = point
  GROUP BY point ORDER BY point`;

/** One point for every `pointMs` from `since` to now. Both are multiples of the stored `stepMs`. */
export const readTraffic = (sql: Sql, since: number, stepMs: number, pointMs: number) =>
  sql.query<TrafficPoint>(traffic('traffic_tally'), [since, stepMs, pointMs]);

const OF_PROJECT = `(
  SELECT *, NULL::float8 AS lag_ms, NULL::float8 AS max_lag_ms, NULL::bigint AS max_due
  FROM destination_tally WHERE project_id = $4) AS tally`;

/** The same for one project, from the counts of its destinations. They hold no lag and no backlog. */
export const readProjectTraffic = (sql: Sql, projectId: string, since: number, stepMs: number, pointMs: number) =>
  sql.query<TrafficPoint>(traffic(OF_PROJECT), [since, stepMs, pointMs, projectId]);
