import type { Delivery } from '@sendwell/core/delivery/model';
import { groupOf, laneWakeup, mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Sql } from '../db/sql.ts';

// Its endpoint's URL at its last attempt, or now if it is unfinished. It is null if the endpoint had never moved by then.
const ENDPOINT_URL = `CASE WHEN endpoint_of(queue) IS NOT NULL THEN (
  SELECT move.url FROM endpoint_move move WHERE move.endpoint_id = endpoint_of(queue)
    AND (finished_at IS NULL OR move.moved_at <= coalesce(last_started_at, finished_at))
  ORDER BY move.moved_at DESC LIMIT 1) END`;

/** The columns of a `Delivery` in the view `delivery`: all that is small. */
export const DELIVERY_COLUMNS = `
  id, project_id, kind, status, queue, host, url, path, tenant, event_id, event_type, method, content_type, header_names, details, priority,
  coalesce(concurrency_key, '') AS concurrency_key, group_key, dedupe_key, max_attempts, timeout_ms, backoff_initial_ms,
  backoff_max_ms, attempts_made, attempts_recorded, revision, cancel_reason, response_status, end_reason, end_message,
  schedule_id, replayed_from, operation_id, user_id, original_request_id, parent_job_id, scheduled_at, scheduled_as, due_at,
  api_key_id, traceparent, tracestate, expires_at, created_at, updated_at, started_at, last_started_at, finished_at,
  endpoint_of(queue) AS endpoint_id, CASE WHEN endpoint_of(queue) IS NULL THEN origin ELSE queue END AS origin,
  ${ENDPOINT_URL} AS endpoint_url`;

/** The caller has already made sure that these ids are its own. */
export const readDeliveries = <Row = Delivery>(sql: Sql, ids: string[], columns = DELIVERY_COLUMNS) =>
  sql.query<Row>(`SELECT ${columns} FROM delivery WHERE id = ANY ($1)`, [ids]);

type Placed = 'id' | 'project_id' | 'status' | 'queue' | 'origin' | 'tenant' | 'priority' | 'due_at' | 'group_key';

export interface Changed extends Pick<Delivery, Placed> {
  /** Its group before the change, if that could move it to another. */
  former_group_key?: string | null;
}

/**
 * The wake-ups for rows that were just changed under a lock. A fetch may have skipped any of them meanwhile, and any
 * may have been the head of its group.
 */
export const wakeupsAfterChange = (rows: Changed[]): Wakeups =>
  mergeWakeups(
    rows.map((row) => ({
      lanes: row.status === 'queued' ? [{ ...laneWakeup(row, row.due_at.getTime()), keyed: !!row.group_key }] : [],
      timers: row.status === 'scheduled' ? [{ id: row.id, due_at: row.due_at.getTime() }] : [],
      groups: [...new Set([row.group_key, row.former_group_key])].flatMap((key) =>
        key == null ? [] : groupOf(row, key),
      ),
    })),
  );
