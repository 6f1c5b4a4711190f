import { iso } from '../time.ts';
import type { Claim } from './claim.ts';
import type { FailureReason } from './model.ts';
import { isRetryAfter, readRetryAfter, type RetryAfter } from './retry-after.ts';

/** `http_other` is a status that is only retried because the response or the QStash protocol asks for that. */
export const RETRY_REASONS = ['network_error', 'http_403', 'http_408', 'http_429', 'http_5xx', 'http_other'] as const;
export type RetryReason = (typeof RETRY_REASONS)[number];

export type Verdict =
  { type: 'success' } | { type: 'retry'; reason: RetryReason } | { type: 'final'; reason: FailureReason };

export function retryReason(status: number): RetryReason {
  if (status === 408 || status === 429) return `http_${status}`;
  return status >= 500 && status <= 599 ? 'http_5xx' : 'http_other';
}

/** These statuses are final unless they have `Retry-After`. GitHub limits rates with such a 403, and RFC 9110 allows it for 413. */
const TEMPORARY_REFUSALS: Record<number, RetryReason> = { 403: 'http_403', 413: 'http_other' };

export function judgeStatus(status: number, retryAfter?: string): Verdict {
  if (status >= 200 && status <= 299) return { type: 'success' };
  const temporary = TEMPORARY_REFUSALS[status];
  if (temporary && isRetryAfter(retryAfter)) return { type: 'retry', reason: temporary };
  const reason = retryReason(status);
  return reason === 'http_other' ? { type: 'final', reason: 'permanent-status' } : { type: 'retry', reason };
}

/** The wait after the claimed attempt. `random` lies between 0 and 1. */
export function backoffMs(
  claim: Pick<Claim, 'attempts_made' | 'backoff_initial_ms' | 'backoff_max_ms'>,
  random: number,
): number {
  const ceiling = Math.min(claim.backoff_max_ms, claim.backoff_initial_ms * 4 ** claim.attempts_made);
  return Math.ceil(ceiling * (0.5 + random / 2));
}

export interface Retry extends RetryAfter {
  reason: RetryReason;
  backoff_delay_ms: number;
  selected_delay_ms: number;
  delay_source: 'exponential_backoff' | 'retry_after';
  next_attempt_at: string;
}

export function planRetry(
  reason: RetryReason,
  backoff: number,
  retryAfterHeader: string | undefined,
  now: number,
): Retry {
  const retryAfter = readRetryAfter(retryAfterHeader, now);
  const selected = Math.max(backoff, retryAfter.retry_after_delay_ms ?? 0);
  return {
    reason,
    ...retryAfter,
    backoff_delay_ms: backoff,
    selected_delay_ms: selected,
    delay_source: selected > backoff ? 'retry_after' : 'exponential_backoff',
    next_attempt_at: iso(now + selected),
  };
}
