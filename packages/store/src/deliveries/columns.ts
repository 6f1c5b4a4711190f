import type { Delivery } from '@sendwell/core/delivery/model';
import { lineOf, type Wakeups, wakeupsFor } from '@sendwell/core/delivery/wakeups';

/** The columns of a `Delivery`: all that is small. */
export const DELIVERY_COLUMNS = `
  id, project_id, kind, status, queue, origin, host, url, method, content_type, header_names, details, priority,
  concurrency_key, dedupe_key, max_attempts, timeout_ms, backoff_initial_ms, backoff_max_ms, attempts_made,
  attempts_recorded, revision, cancel_reason, response_status, end_reason, end_message, schedule_id, replayed_from,
  operation_id, user_id, original_request_id, parent_job_id, scheduled_at, scheduled_as, due_at, expires_at, created_at,
  updated_at, started_at, last_started_at, finished_at`;

/** Scheduled, queued or blocked, spelled as the partial indexes spell it. */
export const IS_WAITING = `status < 'delivering'`;

/** The status of a row that is due at `dueAt` and is not running. */
export const waitingStatus = (dueAt: string) =>
  `CASE WHEN ${dueAt} > statement_timestamp() THEN 'scheduled' ELSE 'queued' END::delivery_status`;

/** The wake-ups for rows that were just moved, refreshed, revived or cancelled. Each may have stood at the front of a line. */
export function wakeupsAfterChange(rows: Delivery[]): Wakeups {
  const dueAt = (row: Delivery) => row.due_at.getTime();
  const { places } = wakeupsFor(
    rows.filter((row) => row.status === 'queued'),
    Infinity,
    dueAt,
  );
  const { timers } = wakeupsFor(
    rows.filter((row) => row.status === 'scheduled'),
    -Infinity,
    dueAt,
  );
  return { places, timers, lines: rows.map(lineOf) };
}
