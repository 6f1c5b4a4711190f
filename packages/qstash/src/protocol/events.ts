// The protocol's log is not stored. It is derived from a message's row and its attempts.
import type { Attempt, Delivery, Status } from '@sendwell/core/delivery/model';
import type { Retry } from '@sendwell/core/delivery/retry';

export const LOG_STATES = ['CREATED', 'ACTIVE', 'DELIVERED', 'ERROR', 'RETRY', 'FAILED', 'CANCELED'] as const;
export type LogState = (typeof LOG_STATES)[number];

export interface LogEvent {
  state: LogState;
  time: number;
  nextDeliveryTime?: number;
  error?: string;
  responseStatus?: number;
}

export type LoggedAttempt = Omit<Attempt, 'excerpt' | 'location' | 'response_cut'>;

const ENDINGS: Partial<Record<Status, LogState>> = { failed: 'FAILED', cancelled: 'CANCELED' };

function attemptEvents(attempt: LoggedAttempt): LogEvent[] {
  const time = attempt.finished_at.getTime();
  const retry = attempt.retry as Retry | null;
  const start: LogEvent = { state: 'ACTIVE', time: attempt.started_at.getTime() };
  // An interrupted attempt has no result.
  if (attempt.succeeded === null) return [start];
  const events: LogEvent[] = [
    start,
    {
      state: attempt.succeeded ? 'DELIVERED' : 'ERROR',
      time,
      error: attempt.error ?? undefined,
      responseStatus: attempt.response_status ?? undefined,
    },
  ];
  return retry ? [...events, { state: 'RETRY', time, nextDeliveryTime: Date.parse(retry.next_attempt_at) }] : events;
}

type Logged = Pick<Delivery, 'status' | 'created_at' | 'scheduled_at' | 'updated_at' | 'finished_at' | 'end_message'>;

/** Oldest first. Later events are only ever added at the end, so a position in this list can serve as a cursor. */
export function eventsOf(row: Logged, attempts: LoggedAttempt[]): LogEvent[] {
  const events: LogEvent[] = [
    { state: 'CREATED', time: row.created_at.getTime(), nextDeliveryTime: row.scheduled_at?.getTime() },
    ...attempts.flatMap(attemptEvents),
  ];
  if (row.status === 'delivering') events.push({ state: 'ACTIVE', time: row.updated_at.getTime() });
  const ending = ENDINGS[row.status];
  if (ending) events.push({ state: ending, time: row.finished_at!.getTime(), error: row.end_message ?? undefined });
  return events;
}
