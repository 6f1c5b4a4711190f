import { MINUTE, SECOND } from '../time.ts';

/** A queue's pace is an average over about this long. After a longer time in which nothing finished, it starts afresh. */
export const PACE_WINDOW_MS = MINUTE;
/** Deliverers write what has finished this often. */
export const PACE_WRITE_MS = 2 * SECOND;

/** How many deliveries finished between two times. */
export interface Pace {
  finished: number;
  first_at: number;
  last_at: number;
}

export function finishedPerSecond(pace: Pace | undefined, now: number): number {
  if (!pace || now - pace.last_at > PACE_WINDOW_MS) return 0;
  // The latest moments may not have been written yet, so they do not count as idle.
  const end = Math.max(pace.last_at, now - PACE_WRITE_MS);
  return Number((pace.finished / Math.max(1, (end - pace.first_at) / SECOND)).toPrecision(3));
}
