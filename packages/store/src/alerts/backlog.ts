import { ALERT_ORIGIN, LATE_AFTER_MS } from '@sendwell/core/alerts/alert';
import type { FactsOf } from '@sendwell/core/alerts/built-in';
import type { Database } from '../db/sql.ts';
import { raiseAlerts } from '../engine/raise-alerts.ts';
import { oldestStartable } from '../overview/startable.ts';
import { IS_QUIET } from './send.ts';

const PROJECTS_PER_STEP = 20;

// A project that has just had this alert is skipped, so that its next alert describes the present.
const LATE_WORK = `
  WITH checked AS (
    UPDATE alert_setting SET backlog_checked_at = now() WHERE project_id = ANY (ARRAY(
      SELECT project_id FROM alert_setting
      WHERE (backlog_checked_at BETWEEN now() - interval '15 s' AND now() + interval '15 s') IS NOT TRUE
      LIMIT ${PROJECTS_PER_STEP} FOR UPDATE SKIP LOCKED))
    RETURNING project_id
  )
  SELECT checked.project_id, (
    SELECT json_build_object('queue', queue, 'origin', origin, 'late_seconds', floor(extract(epoch FROM now() - since)))
    FROM (${oldestStartable('checked.project_id', `origin <> '${ALERT_ORIGIN}'`)}) AS oldest
    WHERE since < now() - interval '${LATE_AFTER_MS} ms' AND NOT EXISTS (
      SELECT FROM alert_cause WHERE project_id = checked.project_id AND type = 'backlog.late' AND (${IS_QUIET} OR unsent > 0))
  ) AS facts FROM checked`;

/** Looks for late work in some projects that no deliverer has checked lately, and tells whether more may be left. */
export async function noteLateWork(db: Database): Promise<boolean> {
  const checked = await db.query<{ project_id: string; facts: FactsOf<'backlog.late'> | null }>(LATE_WORK);
  await raiseAlerts(
    db,
    checked.flatMap(({ project_id, facts }) => (facts ? { project_id, type: 'backlog.late', subject: '', facts } : [])),
  );
  return checked.length === PROJECTS_PER_STEP;
}
