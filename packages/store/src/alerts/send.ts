import { type Alert, alertSpec, QUIET_MS } from '@sendwell/core/alerts/alert';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { insertDeliveries } from '../deliveries/insert.ts';
import type { Store } from '../open.ts';
import { prepared, type Sql } from '../sql.ts';

const CAUSES_PER_STEP = 200;

const IS_DUE = 'unsent > 0 AND quiet_until <= statement_timestamp()';
const HAS_RECOVERED = 'owes_recovery AND down_since IS NULL';

// An outage may be over by the time that its alert is sent. The alert about its recovery then follows at the next step.
const TAKE_DUE = prepared(
  'take-due-alerts',
  `WITH due AS MATERIALIZED (
     SELECT project_id, type, subject, unsent, ${HAS_RECOVERED} AS is_recovery FROM alert_cause
     WHERE (${IS_DUE}) OR (${HAS_RECOVERED}) LIMIT ${CAUSES_PER_STEP} FOR UPDATE SKIP LOCKED
   )
   UPDATE alert_cause cause SET owes_recovery = cause.type = 'destination.down' AND NOT is_recovery,
     unsent = CASE WHEN is_recovery THEN cause.unsent ELSE 0 END,
     quiet_until = CASE WHEN is_recovery THEN quiet_until ELSE statement_timestamp() + interval '${QUIET_MS} ms' END
   FROM due WHERE (cause.project_id, cause.type, cause.subject) = (due.project_id, due.type, due.subject)
   RETURNING cause.project_id, (SELECT name FROM project WHERE id = cause.project_id AND deleted_at IS NULL) AS project_name,
     CASE WHEN is_recovery THEN 'destination.recovered' ELSE cause.type END AS type,
     CASE WHEN is_recovery THEN facts - 'error' ELSE facts END AS facts,
     CASE WHEN is_recovery THEN 1 ELSE due.unsent END AS count`,
);

type Due = Alert & { project_id: string; project_name: string | null; count: number };

/** Turns the causes that are due into deliveries. Call it in a transaction, so that each is sent exactly once. */
export async function enqueueDueAlerts(sql: Sql, { factory, clock }: Store): Promise<Wakeups> {
  const due = await sql.query<Due>(TAKE_DUE);
  const deliveries = due.flatMap((alert) => {
    const { project_id: id, project_name: name, count } = alert;
    return name === null ? [] : factory.build(id, alertSpec({ id, name }, alert, count, clock.now()));
  });
  return insertDeliveries(sql, deliveries);
}

// A destination that is down is remembered for as long as its status is.
const PRUNE = `
  DELETE FROM alert_cause WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM alert_cause cause WHERE unsent = 0 AND quiet_until < now() AND CASE WHEN down_since IS NULL THEN NOT owes_recovery
      ELSE NOT EXISTS (SELECT FROM destination WHERE project_id = cause.project_id AND origin = cause.subject) END
    FOR UPDATE SKIP LOCKED))`;

/** Forgets the causes that have no alert left to send. */
export async function pruneAlertCauses(sql: Sql): Promise<void> {
  await sql.query(PRUNE);
}
