// Puts deliveries into states that would take a test too long to reach. `sql` is a system's.
import { eventTable } from '@sendwell/endpoints/store/events/retention';
import { insertOutcomes } from '@sendwell/store/engine/outcome-sql';
import { emptyExpiredPartitions } from '@sendwell/store/retention/partitions';
import { until } from './until.ts';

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

/** Makes new deliveries go to the next free partition. */
export const startPartition = ({ sql }) =>
  sql(
    'UPDATE partition SET started_at = now() WHERE number = (SELECT min(number) FROM partition WHERE started_at IS NULL)',
  );

/** Runs rounds of retention until no partition has expired. A round gives way to autovacuum, so one may not be enough. */
export const emptyExpired = (db, cutoff, wake = () => {}) =>
  until(async () => {
    for await (const _ of emptyExpiredPartitions(db, [eventTable], cutoff, wake));
    const started = await db.query(`SELECT FROM partition WHERE started_at < $1::timestamptz - interval '1 hour'`, [
      cutoff,
    ]);
    return started.length <= 1;
  });

/** Makes all partitions and deliveries this many days older, as retention sees them. Ids and due times stay. */
export const passDays = ({ sql }, days) =>
  sql(
    `WITH partitions AS (UPDATE partition SET started_at = started_at - $1::interval),
       unfinished AS (UPDATE work SET created_at = created_at - $1::interval)
     UPDATE outcome SET created_at = created_at - $1::interval, finished_at = finished_at - $1::interval`,
    [`${days} days`],
  );
