import { type Health, healthOf } from '@sendwell/core/queues/destination-status';
import { dateOrNull } from '@sendwell/core/time';
import { fromMs, type Sql } from '../db/sql.ts';
import { isIdle } from '../queues/idle.ts';
import { LAST_ERROR } from '../queues/last-error.ts';
import { inProject } from './gauges.ts';
import { retryingWork } from './retrying.ts';

export interface DestinationHealth {
  project_id: string;
  project_name: string;
  origin: string;
  succeeded: number;
  retried: number;
  /** Deliveries that wait after a failed attempt, however long ago that was. */
  retrying: number;
  failed: number;
  mean_duration_ms: number | null;
  error: string | null;
  error_delivery_id: string | null;
  error_at: Date | null;
  /** Set while its circuit breaker is open. */
  held_since: Date | null;
  health: Health;
}

type Row = Omit<DestinationHealth, 'health'> & {
  status: {
    response_status: number | null;
    response_at: string | null;
    error_at: string | null;
    held_since: string | null;
  } | null;
};

const WORST_FIRST = 'held_since IS NULL, failed DESC, retrying DESC, retried DESC, succeeded DESC, origin';

// Errors are looked up only for the rows that are shown: a sort inside every group would cost more than all the rest.
const DESTINATIONS = `
  WITH counted AS (
    SELECT project_id, origin, sum(succeeded) AS succeeded, sum(retried) AS retried, sum(failed) AS failed,
      sum(duration_ms) / nullif(sum(attempts), 0) AS mean_duration_ms, max(at) FILTER (WHERE error_at IS NOT NULL) AS erred_in
    FROM destination_tally WHERE step_ms = $2 AND at >= ${fromMs('$1')} AND ${inProject('$4')} GROUP BY project_id, origin
  ),
  waiting AS (SELECT project_id, origin, count(*) AS retrying FROM (${retryingWork('$4')}) AS work GROUP BY project_id, origin),
  held AS (SELECT * FROM destination d WHERE held_since IS NOT NULL AND ${inProject('$4')} AND NOT ${isIdle('d')}),
  shown AS (
    SELECT project_id, project.name AS project_name, origin, mean_duration_ms, erred_in, held_since, ${LAST_ERROR} AS last_error,
      coalesce(succeeded, 0)::bigint AS succeeded, coalesce(retried, 0)::bigint AS retried, coalesce(failed, 0)::bigint AS failed,
      coalesce(retrying, 0) AS retrying
    FROM counted FULL JOIN waiting USING (project_id, origin) FULL JOIN held USING (project_id, origin)
    JOIN project ON project.id = project_id AND deleted_at IS NULL
    ORDER BY ${WORST_FIRST} LIMIT $3
  )
  SELECT project_id, project_name, origin, succeeded, retried, retrying, failed, mean_duration_ms, held_since,
    coalesce(error, last_error) AS error, error_delivery_id, error_at,
    (SELECT to_json(d) FROM destination d WHERE d.project_id = shown.project_id AND d.origin = shown.origin) AS status
  FROM shown LEFT JOIN LATERAL (
    SELECT error, error_delivery_id, error_at FROM destination_tally
    WHERE step_ms = $2 AND at = erred_in AND project_id = shown.project_id AND origin = shown.origin
  ) AS latest ON true
  ORDER BY ${WORST_FIRST}`;

/** Those that are held, have a retry waiting or were tried since `since`, in one project or in all, worst first. */
export async function readDestinations(
  sql: Sql,
  projectId: string | null,
  since: number,
  stepMs: number,
  limit: number,
) {
  const rows = await sql.query<Row>(DESTINATIONS, [since, stepMs, limit, projectId]);
  return rows.map(({ status, ...row }): DestinationHealth => ({
    ...row,
    health: healthOf({
      held_since: row.held_since,
      is_idle: !row.held_since && !!status?.held_since,
      response_status: status?.response_status ?? null,
      response_at: dateOrNull(status?.response_at),
      error_at: dateOrNull(status?.error_at),
    }),
  }));
}
