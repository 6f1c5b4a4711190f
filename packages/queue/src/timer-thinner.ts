import type { Timer } from '@sendwell/core/delivery/wakeups';
import { SECOND } from '@sendwell/core/time';

const JOBS_PER_DUE_SECOND = 10;
/** Redis may lose its jobs, so what it was given is not relied on for longer. */
const MEMORY_MS = SECOND;

/**
 * Picks the timers of a burst that get a delayed job. One job is enough for all the work that falls due soon after it,
 * because the stager reads each next time from Postgres. A job for each would double the cost of a storm of retries.
 */
export class TimerThinner {
  readonly #bySecond = new Map<number, { jobs: number; earliest: number }>();
  #clearedAt = -Infinity;

  needsJob({ due_at }: Timer, now: number): boolean {
    if (Math.abs(now - this.#clearedAt) > MEMORY_MS) {
      this.#bySecond.clear();
      this.#clearedAt = now;
    }
    const second = Math.floor(due_at / SECOND);
    const { jobs = 0, earliest = Infinity } = this.#bySecond.get(second) ?? {};
    if (jobs >= JOBS_PER_DUE_SECOND && due_at >= earliest) return false;
    this.#bySecond.set(second, { jobs: jobs + 1, earliest: Math.min(earliest, due_at) });
    return true;
  }
}
