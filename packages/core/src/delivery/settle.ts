import type { Claim, CurrentVersion } from './claim.ts';
import type { CancelReason, EndReason, FailureReason, ResponseCut, Status } from './model.ts';
import type { Retry } from './retry.ts';

export const MAX_CRASHES = 5;

export interface Report {
  started_at: number;
  finished_at: number;
  response_status: number | null;
  error: string | null;
  excerpt: string | null;
  location: string | null;
  response_cut: ResponseCut | null;
}

/** When an attempt ran that was cut short. */
export type Span = Pick<Report, 'started_at' | 'finished_at'>;

/** How a claim ended. Those with a report spend an attempt. */
export type Outcome =
  | { type: 'succeeded'; report: Report }
  | { type: 'retryable'; report: Report; retry: Retry }
  | { type: 'rejected'; report: Report; reason: FailureReason }
  | { type: 'abandoned'; reason: FailureReason; message: string }
  | { type: 'withdrawn'; message: string; reason?: CancelReason }
  | { type: 'handed-back'; resumeAt?: number; interrupted?: Span }
  | { type: 'crashed'; interrupted?: Span };

/** The row's next state. */
export interface Settlement {
  status: Exclude<Status, 'delivering' | 'blocked'>;
  /** For work that waits again. */
  due_at?: number;
  attempts_made: number;
  crashes: number;
  end_reason?: EndReason;
  end_message?: string;
  attempt?: Report & { number: number; succeeded: boolean; retry: Retry | null };
  /** In place of `attempt`. It goes on record, and counts for nothing else. */
  interrupted?: Report & { number: number; succeeded: null };
}

type Budget = Pick<Claim, 'revision' | 'attempts_made' | 'max_attempts' | 'crashes' | 'expires_at' | 'endpoint'>;

export const EXPIRED = {
  type: 'abandoned',
  reason: 'expired',
  message: 'expires_at passed before it could be delivered',
} as const;

const counted = (attempts: number) => `${attempts} attempt${attempts === 1 ? '' : 's'}`;

function interruptionOf(outcome: Outcome, number: number): Settlement['interrupted'] {
  if (!('interrupted' in outcome) || !outcome.interrupted) return undefined;
  const cause = outcome.type === 'crashed' ? 'crashed' : 'shut down';
  const error = `Interrupted: the deliverer ${cause}. The request may have arrived`;
  const noResponse = { response_status: null, excerpt: null, location: null, response_cut: null };
  return { ...outcome.interrupted, ...noResponse, number, succeeded: null, error };
}

/** Decides a delivery's next state. `current` is the row as it is now, which a cancel or a dedupe hit may have changed. */
export function settle(claim: Budget, current: CurrentVersion, outcome: Outcome, now: number): Settlement {
  const number = claim.attempts_made + 1;
  const attempt =
    'report' in outcome
      ? { number, succeeded: outcome.type === 'succeeded', retry: null, ...outcome.report }
      : undefined;
  const interrupted = interruptionOf(outcome, number);
  const spent = { attempts_made: attempt ? number : claim.attempts_made, crashes: claim.crashes, attempt, interrupted };
  const waitUntil = (due_at: number) => ({
    status: due_at > now ? ('scheduled' as const) : ('queued' as const),
    due_at: Math.ceil(due_at),
  });
  // What was due stays due, even if the clock has been set back. Only a stopped endpoint's work is claimed before its time.
  const unsent = claim.endpoint ? waitUntil(current.due_at) : { status: 'queued' as const, due_at: current.due_at };
  const fail = (end_reason: FailureReason, end_message: string): Settlement => ({
    ...spent,
    status: 'failed',
    end_reason,
    end_message,
  });
  const refreshed = current.revision !== claim.revision;

  if (outcome.type === 'succeeded' && (!refreshed || current.cancel_reason)) return { status: 'succeeded', ...spent };
  if (current.cancel_reason) return { ...spent, status: 'cancelled', end_reason: current.cancel_reason };
  if (refreshed || outcome.type === 'succeeded')
    return { ...spent, attempts_made: 0, crashes: 0, ...waitUntil(current.due_at) };

  switch (outcome.type) {
    case 'rejected':
      return fail(outcome.reason, outcome.report.error ?? 'The destination refused it');
    case 'abandoned':
      return fail(outcome.reason, outcome.message);
    case 'withdrawn':
      return {
        ...spent,
        status: 'cancelled',
        end_reason: outcome.reason ?? 'cancelled-by-chain',
        end_message: outcome.message,
      };
    case 'handed-back':
      return { ...spent, ...(outcome.resumeAt === undefined ? unsent : waitUntil(outcome.resumeAt)) };
    case 'crashed': {
      const crashes = claim.crashes + 1;
      if (crashes < MAX_CRASHES) return { ...spent, crashes, ...unsent };
      return { ...fail('crashed', `A deliverer crashed during this delivery ${crashes} times`), crashes };
    }
    case 'retryable': {
      const { retry, report } = outcome;
      const dueAt = report.finished_at + retry.selected_delay_ms;
      if (number >= claim.max_attempts) return fail('exhausted', `Gave up after ${counted(number)}: ${report.error}`);
      if (claim.expires_at !== null && dueAt > claim.expires_at) {
        return fail('expired', `The next attempt would start after expires_at: ${report.error}`);
      }
      return { ...spent, attempt: { ...attempt!, retry }, ...waitUntil(dueAt) };
    }
  }
}
