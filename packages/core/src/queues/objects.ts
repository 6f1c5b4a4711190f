// Queues and destinations as the store gives them, and the views that make the API's objects of them.
import { isoOrNull, SECOND } from '../time.ts';
import { healthOf } from './destination-status.ts';
import { finishedPerSecond, type Pace } from './pace.ts';
import type { BacklogObject, DestinationObject, QueueInput, QueueObject } from './schemas.ts';

export interface QueueSettings {
  paused: boolean;
  ordered: boolean;
  parallelism: number | null;
  rate_limit: number | null;
  rate_period_ms: number | null;
}

export type Limits = Omit<QueueSettings, 'paused'>;

export interface Queue extends QueueSettings {
  name: string;
  created_at: Date | null;
  updated_at: Date | null;
}

/** A queue that has no row. */
export const plainQueue = (name: string): Queue => ({
  name,
  paused: false,
  ordered: false,
  parallelism: null,
  rate_limit: null,
  rate_period_ms: null,
  created_at: null,
  updated_at: null,
});

export interface Backlog {
  scheduled: number;
  queued: number;
  delivering: number;
  oldest_due_at: number | null;
  /** Counting stopped early. */
  capped: boolean;
}

export interface DestinationRow {
  origin: string;
  response_status: number | null;
  response_at: Date | null;
  error: string | null;
  error_at: Date | null;
  held_since: Date | null;
  is_idle?: boolean;
  probed_at: Date | null;
}

export const viewBacklog = ({ oldest_due_at, capped, ...counts }: Backlog, now: number): BacklogObject => ({
  counts,
  counts_capped: capped,
  oldest_due_at: isoOrNull(oldest_due_at),
  oldest_due_age_seconds: oldest_due_at === null ? null : Math.max(0, Math.round(now - oldest_due_at)) / SECOND,
});

function secondsLeft(queue: Queue, { queued, delivering }: Backlog, perSecond: number): number | null {
  if (queued + delivering === 0) return 0;
  if (queue.paused || perSecond === 0) return null;
  // A rate lets a whole period's starts go at once, and that pace cannot last.
  const allowed = queue.rate_limit === null ? Infinity : (queue.rate_limit * SECOND) / queue.rate_period_ms!;
  return Math.ceil((queued + delivering) / Math.min(perSecond, allowed));
}

/** The changes that an input asks for. What it omits is undefined. */
export const limitsOf = ({ parallelism, rate, ordered }: QueueInput): Partial<QueueSettings> => ({
  parallelism,
  ordered: ordered === null ? false : ordered,
  rate_limit: rate && rate.limit,
  rate_period_ms: rate && Math.round(rate.period_seconds * SECOND),
});

export const viewLimits = (queue: Limits) => ({
  ordered: queue.ordered,
  parallelism: queue.parallelism,
  rate: queue.rate_limit === null ? null : { limit: queue.rate_limit, period_seconds: queue.rate_period_ms! / SECOND },
});

export const viewQueue = (queue: Queue, backlog: Backlog, pace: Pace | undefined, now: number): QueueObject => ({
  name: queue.name,
  paused: queue.paused,
  ...viewLimits(queue),
  ...viewBacklog(backlog, now),
  finished_per_second: finishedPerSecond(pace, now),
  seconds_left: secondsLeft(queue, backlog, finishedPerSecond(pace, now)),
  created_at: isoOrNull(queue.created_at),
  updated_at: isoOrNull(queue.updated_at),
});

export const viewDestination = (row: DestinationRow, backlog: Backlog, now: number): DestinationObject => ({
  origin: row.origin,
  health: healthOf(row),
  held_since: row.is_idle ? null : isoOrNull(row.held_since),
  last_probe_at: row.is_idle ? null : isoOrNull(row.probed_at),
  last_response_status: row.response_status,
  last_error: row.error,
  last_error_at: isoOrNull(row.error_at),
  ...viewBacklog(backlog, now),
});

/** The same as `limitsOf`, except that what is omitted is cleared. */
export const wholeLimitsOf = ({ parallelism = null, rate = null, ordered = null }: QueueInput) =>
  limitsOf({ parallelism, rate, ordered }) as Limits;
