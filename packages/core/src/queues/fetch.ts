// A fetch claims due work from some lanes. These types are all that the dispatcher and the store know of each other.
import type { Cursor, LaneId } from '../delivery/wakeups.ts';
import { HOUR } from '../time.ts';
import type { Rate, RateLog, RateState } from './rate.ts';

/** Slots bound small payloads. Only what a payload holds beyond this size counts against a budget of bytes. */
export const LIGHT_PAYLOAD_BYTES = 16 * 1024;
/** About how many counted bytes one statement should read. */
export const FETCH_BYTES = 4 * 1024 * 1024;
/** Work that an open circuit has held for this long makes an ordinary attempt. */
export const MAX_HOLD_MS = 6 * HOUR;

export interface LaneRequest extends LaneId, Cursor {
  /** The most rows to claim. */
  room: number;
  /** The most counted bytes to claim. */
  bytes: number;
  /** How many rows to look at beyond `room`, to get past those that are blocked in their groups. */
  lookahead: number;
  /** `exact` leaves out higher priorities before the cursor. `overdue` takes only work held for `MAX_HOLD_MS`. */
  only?: 'exact' | 'overdue';
}

/** What the dispatcher worked out from a queue's rate. It counts only if the queue is still as the dispatcher saw it. */
export interface RateGrant {
  generation: number;
  /** The `last_at` of the log that it saw, or null if there was none. */
  last_at: number | null;
  allowance: number;
  /** The log to store if any attempt starts. */
  state: RateState;
}

/** The lanes of one queue. Its limits go to the best rows among them. */
export interface QueueRequest {
  project_id: string;
  queue: string;
  grant?: RateGrant;
  lanes: LaneRequest[];
}

export interface LaneResult<Claim> {
  claims: Claim[];
  /** Where to go on. Undefined when the lane has been emptied. */
  next: Cursor | undefined;
  /** Whether the rows that it met have concurrency keys. Undefined if it met none. */
  keyed?: boolean;
  /** How many rows were blocked in their groups. */
  blocked?: number;
  /** The counted bytes of the next row, if it may have stayed because of them. */
  needsBytes?: number;
  /** The destination has asked this queue to wait. */
  pausedForMs?: number;
}

/** A queue's limits as they stand after the fetch. */
export interface QueueLimits {
  project_id: string;
  queue: string;
  /** Null if it has no limits. */
  generation: number | null;
  /** Undefined if the fetch learned only the generation. */
  details?: {
    paused: boolean;
    /** How many more its parallelism allows. Null if it has none. */
    vacancies: number | null;
    rate: Rate | null;
    log: RateLog | null;
    /** The database's time. */
    now: number;
  };
}

export interface FetchResult<Claim> {
  /** In the order of the requests. */
  lanes: LaneResult<Claim>[];
  queues: QueueLimits[];
}
