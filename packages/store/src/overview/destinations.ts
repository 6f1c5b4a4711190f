import { fromMs, type Sql } from '../sql.ts';

export interface DestinationHealth {
  project_id: string;
  project_name: string;
  origin: string;
  succeeded: number;
  retried: number;
  failed: number;
  mean_duration_ms: number | null;
  error: string | null;
  error_delivery_id: string | null;
  error_at: Date | null;
  /** Set while its circuit breaker is open. */
  held_since: Date | null;
}

const WORST_FIRST = 'held_since IS NULL, failed DESC, retried DESC, succeeded DESC, origin';

// Errors are looked up only for the rows that are shown: a sort inside every group would cost more than all the rest.
const DESTINATIONS = `
  WITH counted AS (
    SELECT project_id, origin, sum(succeeded) AS succeeded, sum(retried) AS retried, sum(failed) AS failed,
      sum(duration_ms) / nullif(sum(attempts), 0) AS mean_duration_ms, max(at) FILTER (WHERE error_at IS NOT NULL) AS erred_in
    FROM destination_tally WHERE step_ms = $2 AND at >= ${fromMs('$1')} GROUP BY project_id, origin
  ),
  shown AS (
    SELECT project_id, project.name AS project_name, origin, mean_duration_ms, erred_in, held_since, hold.error AS held_for,
      coalesce(succeeded, 0)::bigint AS succeeded, coalesce(retried, 0)::bigint AS retried, coalesce(failed, 0)::bigint AS failed
    FROM counted FULL JOIN hold USING (project_id, origin) JOIN project ON project.id = project_id AND deleted_at IS NULL
    ORDER BY ${WORST_FIRST} LIMIT $3
  )
  SELECT project_id, project_name, origin, succeeded, retried, failed, mean_duration_ms, held_since,
    coalesce(error, held_for) AS error, error_delivery_id, error_at
  FROM shown LEFT JOIN LATERAL (
    SELECT error, error_delivery_id, error_at FROM destination_tally
    WHERE step_ms = $2 AND at = erred_in AND project_id = shown.project_id AND origin = shown.origin
  ) AS latest ON true
  ORDER BY ${WORST_FIRST}`;

/** Those that are held or were tried since `since`, in all projects, worst first. */
export const readDestinations = (sql: Sql, since: number, stepMs: number, limit: number) =>
  sql.query<DestinationHealth>(DESTINATIONS, [since, stepMs, limit]);
