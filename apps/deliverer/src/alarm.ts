import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { promoteDue } from '@sendwell/store/engine/promote';
import type { Sql } from '@sendwell/store/sql';

/** The sweep rings more often than this, and each ring learns the next time. */
const MAX_WAIT_MS = 5000;

/** Timers that lie closer than this share a statement. */
const MIN_GAP_MS = 5;

/**
 * Queues scheduled work at its time. Each ring asks Postgres when the next is due, so a lost wake-up costs no more
 * than the wait for the next sweep, and an early one costs nothing.
 */
export class Alarm {
  readonly #sql: Sql;
  readonly #wake: (wakeups: Wakeups) => void;
  readonly #onError: (error: unknown) => void;
  #timer: NodeJS.Timeout | undefined;
  #setFor = Infinity;
  #rangAt = -Infinity;
  #ringing = false;
  #stopped = false;

  constructor(sql: Sql, wake: (wakeups: Wakeups) => void, onError: (error: unknown) => void) {
    this.#sql = sql;
    this.#wake = wake;
    this.#onError = onError;
  }

  /** Rings in this many milliseconds, unless it is set for sooner. */
  setIn(delayMs: number): void {
    const at = performance.now() + delayMs;
    if (at >= this.#setFor || delayMs > MAX_WAIT_MS) return;
    this.#setFor = at;
    this.#arm();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #arm(): void {
    if (this.#ringing || this.#stopped || this.#setFor === Infinity) return;
    clearTimeout(this.#timer);
    // Node's timers may fire up to a millisecond early, which would cost a statement that finds nothing.
    this.#timer = setTimeout(
      () => void this.#ring(),
      Math.max(0, Math.ceil(Math.max(this.#setFor, this.#rangAt + MIN_GAP_MS) - performance.now()) + 1),
    );
  }

  async #ring(): Promise<void> {
    this.#ringing = true;
    this.#rangAt = performance.now();
    this.#setFor = Infinity;
    try {
      const { places, next_in_ms } = await promoteDue(this.#sql);
      this.#wake({ places });
      if (next_in_ms !== null) this.setIn(next_in_ms);
    } catch (error) {
      this.#onError(error);
    }
    this.#ringing = false;
    this.#arm();
  }
}
