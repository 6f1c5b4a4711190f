import type { Attempt, Delivery, EndReason } from '../delivery/model.ts';
import { iso, isoOrNull } from '../time.ts';
import type { Job, JobRequest, JobStatus, TerminalReason } from './schemas.ts';
import type { JobDetails } from './spec.ts';

export type LastAttempt = Pick<Attempt, 'response_status' | 'error' | 'excerpt'>;

function statusOf(row: Delivery): JobStatus {
  if (row.status === 'delivering') return 'running';
  if (row.status === 'failed') return 'dead';
  if (row.status === 'succeeded' || row.status === 'cancelled') return row.status;
  return row.attempts_made > 0 ? 'retrying' : 'pending';
}

/** The engine tells more endings apart than a job does. */
function terminalReasonOf(reason: EndReason | null): TerminalReason | null {
  if (reason === 'crashed' || reason === 'expired') return 'exhausted';
  return reason === 'undeliverable' || reason === 'endpoint-disabled' ? 'permanent-status' : reason;
}

function resultOf(row: Delivery, last: LastAttempt | null): Job['result'] {
  const terminal_reason = terminalReasonOf(row.end_reason as EndReason | null);
  // Attempts from before a retry or a dedupe hit belong to another budget.
  const attempt = row.attempts_made > 0 ? last : null;
  const diedUnsent = row.status === 'failed' && row.end_reason !== 'exhausted' && row.end_message !== attempt?.error;
  if (!attempt || diedUnsent) return terminal_reason && { error_body: row.end_message, terminal_reason };
  if (attempt.response_status === null) return { error_body: attempt.error, terminal_reason };
  return { status_code: attempt.response_status, error_body: attempt.excerpt, terminal_reason };
}

export function viewJob(row: Delivery, request: JobRequest, last: LastAttempt | null): Job {
  const { authority, enqueued_by_operation_id } = row.details as JobDetails;
  return {
    id: row.id,
    status: statusOf(row),
    operation_id: row.operation_id!,
    request,
    user_id: row.user_id!,
    authority,
    original_request_id: row.original_request_id!,
    enqueued_by_operation_id,
    parent_job_id: row.parent_job_id,
    run_at: iso(row.due_at),
    dedupe_key: row.dedupe_key,
    concurrency_key: row.concurrency_key || null,
    priority: row.priority,
    // A job counts an attempt from its claim, and the engine from its end.
    attempt: row.attempts_made + (row.status === 'delivering' ? 1 : 0),
    max_attempts: row.max_attempts,
    result: resultOf(row, last),
    created_at: iso(row.created_at),
    started_at: isoOrNull(row.last_started_at),
    finished_at: isoOrNull(row.finished_at),
  };
}
