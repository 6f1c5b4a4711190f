import { prepared, type Sql, toMs } from '../db/sql.ts';
import { CIRCUIT_CHANGED } from './destination-status.ts';

/** Which maintenance tasks have anything to look at. Times are from now, and null when nothing lies ahead. */
export interface PendingWork {
  any_queued: boolean;
  any_blocked: boolean;
  any_circuit_changed: boolean;
  any_alert_url: boolean;
  timer_in_ms: number | null;
  expiry_in_ms: number | null;
  schedule_in_ms: number | null;
}

// Each order is that of the index to be used.
const any = (rows: string, order: string) => `(SELECT true FROM ${rows} ORDER BY ${order} LIMIT 1) IS TRUE`;
const first = (column: string, rows: string) =>
  `(SELECT ${toMs(`${column} - statement_timestamp()`)} FROM ${rows} ORDER BY ${column} LIMIT 1)`;

// Dead index entries gather where work is claimed, so queued work is looked for from the other end.
const PENDING_WORK = prepared(
  'pending-work',
  `SELECT ${any(`work WHERE status = 'queued'`, 'project_id DESC, id DESC')} AS any_queued,
    ${any(`work WHERE status = 'blocked'`, 'project_id, group_key, queue')} AS any_blocked,
    ${any(`destination WHERE ${CIRCUIT_CHANGED}`, 'circuit_changed_at')} AS any_circuit_changed,
    ${any('alert_setting', 'project_id')} AS any_alert_url,
    ${first('due_at', `work WHERE status = 'scheduled'`)} AS timer_in_ms,
    ${first('expires_at', `work WHERE status < 'delivering' AND expires_at IS NOT NULL`)} AS expiry_in_ms,
    ${first('next_run_at', 'schedule WHERE next_run_at IS NOT NULL')} AS schedule_in_ms`,
);

export const readPendingWork = async (sql: Sql) => (await sql.query<PendingWork>(PENDING_WORK))[0]!;
