import type { Claim } from '@sendwell/core/delivery/claim';
import type { Settlement } from '@sendwell/core/delivery/settle';
import type { Log } from '@sendwell/runtime/log';

export type SettlementListener = (claim: Omit<Claim, 'payload'>, settlement: Settlement) => void;

/** One wide line for each attempt or other ending. A URL's path and query may hold secrets, so only its origin is named. */
export const logSettlements =
  (log: Log): SettlementListener =>
  (claim, { status, attempt, end_reason }) => {
    if (!attempt && !end_reason) return;
    const fields = {
      id: claim.id,
      project_id: claim.project_id,
      queue: claim.queue,
      origin: claim.origin,
      endpoint: claim.endpoint ? (claim.endpoint.label ?? { id: claim.endpoint_id, tenant: claim.tenant }) : undefined,
      status,
      attempt: attempt?.number,
      response_status: attempt?.response_status,
      duration_ms: attempt && attempt.finished_at - attempt.started_at,
      error: attempt?.error ?? undefined,
      retry_in_ms: attempt?.retry?.selected_delay_ms,
      end_reason,
      traceparent: claim.traceparent ?? undefined,
    };
    log[status === 'failed' ? 'warn' : 'info'](fields, attempt ? 'attempt' : 'ended');
  };
