import type { ALERTS, Incident } from '@sendwell/core/alerts/built-in';
import type { AlertDefinitions } from '@sendwell/core/alerts/definition';
import { prepared, type Sql } from '../db/sql.ts';

// Rows are written in key order, so that two writers wait for each other and do not deadlock.
const RAISE = prepared(
  'raise-alerts',
  `INSERT INTO alert_cause AS cause (project_id, type, subject, unsent, facts, quiet_until)
   SELECT project_id, type, subject, count(*), (array_agg(facts))[count(*)], 'epoch'
   FROM json_to_recordset($1) AS incident(project_id text, type text, subject text, facts jsonb)
   WHERE (SELECT true FROM alert_setting WHERE alert_setting.project_id = incident.project_id)
   GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
   ON CONFLICT (project_id, type, subject) DO UPDATE SET unsent = cause.unsent + excluded.unsent, facts = excluded.facts`,
);

/**
 * Notes incidents, which a deliverer then turns into alerts. Call it in the transaction that makes them true, so that a
 * crash loses none. It does nothing for a project without an alert URL.
 */
export async function raiseAlerts<Among extends AlertDefinitions = typeof ALERTS>(
  sql: Sql,
  incidents: Incident<NoInfer<Among>>[],
): Promise<void> {
  if (incidents.length > 0) await sql.query(RAISE, [JSON.stringify(incidents)]);
}
