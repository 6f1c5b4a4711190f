// Outages are found by comparing `destination` with `alert_cause`. Both are stored, so any deliverer can do it, a second
// one finds nothing left to do, and a crash loses nothing.
import { ALERT_ORIGIN } from '@sendwell/core/alerts/alert';
import { prepared, type Sql } from '../db/sql.ts';
import { LAST_ERROR } from '../queues/last-error.ts';

const NOTE_OUTAGES = prepared(
  'note-outages',
  `INSERT INTO alert_cause AS cause (project_id, type, subject, unsent, facts, quiet_until, down_since)
   SELECT project_id, 'destination.down', origin, 1, jsonb_build_object('origin', origin, 'error', ${LAST_ERROR},
       'down_since', to_char(held_since, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')), 'epoch', held_since
   FROM destination d WHERE held_since IS NOT NULL AND origin <> '${ALERT_ORIGIN}'
     AND (SELECT true FROM alert_setting WHERE project_id = d.project_id)
     AND (SELECT down_since FROM alert_cause WHERE project_id = d.project_id AND type = 'destination.down' AND subject = d.origin) IS NULL
   ORDER BY project_id, origin
   ON CONFLICT (project_id, type, subject) DO UPDATE
   SET unsent = cause.unsent + 1, facts = excluded.facts, down_since = excluded.down_since WHERE cause.down_since IS NULL`,
);

// A circuit is also closed when no work is left to probe with. That is no recovery, so a good response is required.
// If the outage began while the clock was ahead, that response only has to be the latest news of the destination.
const NOTE_RECOVERIES = prepared(
  'note-recoveries',
  `UPDATE alert_cause cause SET down_since = NULL WHERE down_since IS NOT NULL AND (
     SELECT held_since IS NULL AND response_status NOT IN (429, 502, 503, 504)
       AND (response_at > cause.down_since OR cause.down_since > statement_timestamp() AND response_at >= coalesce(error_at, response_at))
     FROM destination WHERE project_id = cause.project_id AND origin = cause.subject)`,
);

/** Notes which destinations have gone down, and which have come back. */
export async function noteDestinations(sql: Sql): Promise<void> {
  await Promise.all([sql.query(NOTE_OUTAGES), sql.query(NOTE_RECOVERIES)]);
}
