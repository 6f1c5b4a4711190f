// Puts deliveries into states that would take a test too long to reach. `sql` is a system's.
import { insertOutcomes } from '@sendwell/store/engine/outcome-sql';

/** Fails waiting deliveries, as if their attempts had run out. */
export const markFailed = ({ sql }, ids) =>
  sql(
    `WITH ended AS (
      DELETE FROM work WHERE id = ANY ($1)
      RETURNING id, partition, project_id, queue, origin, created_at, due_at, started_at, last_started_at, attempts_made,
        attempts_recorded, response_status, 'failed'::delivery_status AS status, 'exhausted' AS end_reason,
        'Gave up' AS end_message, NULL::int AS duration_ms
    ) ${insertOutcomes('ended')}`,
    [ids],
  );

/** Makes finished deliveries look as if they had been created and had finished this many days earlier. Ids stay. */
export const ageOutcomes = ({ sql }, ids, days) =>
  sql(
    `UPDATE outcome SET created_at = created_at - $2 * interval '1 day', finished_at = finished_at - $2 * interval '1 day'
     WHERE id = ANY ($1)`,
    [ids, days],
  );

/** Leaves deliveries as a deliverer that died would have left them. */
export const markAbandoned = ({ sql }, ids, crashes = 0) =>
  sql(
    `UPDATE work SET status = 'delivering', claimed_by = 'gone', claim_token = 1, crashes = $2,
       is_limited = nullif(group_key IS NOT NULL, false) WHERE id = ANY ($1)`,
    [ids, crashes],
  );
