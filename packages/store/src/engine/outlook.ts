import { prepared, type Sql, toMs } from '../sql.ts';

/** Which duties have anything to look at. Times are from now, and null when nothing lies ahead. */
export interface Outlook {
  any_queued: boolean;
  any_blocked: boolean;
  any_delivering: boolean;
  any_held: boolean;
  timer_in_ms: number | null;
  expiry_in_ms: number | null;
  schedule_in_ms: number | null;
}

// Each order is that of the partial index to be used.
const any = (rows: string, order: string) =>
  `(SELECT true FROM delivery WHERE ${rows} ORDER BY ${order} LIMIT 1) IS TRUE`;

const first = (column: string, rows: string) =>
  `(SELECT ${toMs(`${column} - statement_timestamp()`)} FROM ${rows} ORDER BY ${column} LIMIT 1)`;

const OUTLOOK = prepared(
  'outlook',
  `SELECT ${any(`status = 'queued'`, 'project_id, queue, origin')} AS any_queued,
    ${any(`status = 'blocked'`, 'project_id, concurrency_key, queue')} AS any_blocked,
    ${any(`status = 'delivering'`, 'project_id, queue')} AS any_delivering,
    EXISTS (SELECT FROM hold) AS any_held,
    ${first('due_at', `delivery WHERE status = 'scheduled'`)} AS timer_in_ms,
    ${first('expires_at', `delivery WHERE status < 'delivering' AND expires_at IS NOT NULL`)} AS expiry_in_ms,
    ${first('next_run_at', 'schedule WHERE next_run_at IS NOT NULL')} AS schedule_in_ms`,
);

export const readOutlook = async (sql: Sql) => (await sql.query<Outlook>(OUTLOOK))[0]!;
