import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { SECOND } from '@sendwell/core/time';
import type { Sql } from '@sendwell/store/db/sql';
import { type Staged, stageByProject, stageOldest } from '@sendwell/store/engine/stage';

/** Nearer work is waited for here. Anything later is left to its delayed job in BullMQ. */
const MAX_WAIT_MS = 5 * SECOND;
/** Timers that lie closer than this share a statement. */
const MIN_GAP_MS = 5;
const RETRY_MS = SECOND;

/**
 * Queues scheduled work at its time. Each run asks Postgres when the next is due, so an early wake-up costs nothing and
 * one wake-up serves all the work that falls due soon after it.
 */
export class Stager {
  readonly #sql: Sql;
  readonly #notify: (wakeups: Wakeups) => void;
  readonly #onError: (error: unknown) => void;
  #timer: NodeJS.Timeout | undefined;
  #setFor = Infinity;
  #ranAt = -Infinity;
  #isRunning = false;
  #isStopped = false;
  /** While due work has piled up, steps by project go on after this one. */
  #afterProject: string | undefined;

  constructor(sql: Sql, notify: (wakeups: Wakeups) => void, onError: (error: unknown) => void) {
    this.#sql = sql;
    this.#notify = notify;
    this.#onError = onError;
  }

  /** Runs in this many milliseconds, unless it is set for sooner. */
  runIn(delayMs: number): void {
    const at = performance.now() + delayMs;
    if (at >= this.#setFor || delayMs > MAX_WAIT_MS) return;
    this.#setFor = at;
    this.#arm();
  }

  /** Returns whether it had been waiting for something. */
  stop(): boolean {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    return this.#isRunning || this.#setFor !== Infinity;
  }

  #arm(): void {
    if (this.#isRunning || this.#isStopped || this.#setFor === Infinity) return;
    clearTimeout(this.#timer);
    // Node's timers may fire up to a millisecond early, which would cost a statement that finds nothing.
    const delayMs = Math.ceil(Math.max(this.#setFor, this.#ranAt + MIN_GAP_MS) - performance.now()) + 1;
    this.#timer = setTimeout(() => void this.#run(), Math.max(0, delayMs));
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    this.#ranAt = performance.now();
    this.#setFor = Infinity;
    try {
      const { lanes, next } = await this.#step();
      this.#notify({ lanes, timers: next && next.in_ms > MAX_WAIT_MS ? [{ id: next.id, due_at: next.due_at }] : [] });
      if (this.#afterProject !== undefined) this.runIn(0);
      else if (next) this.runIn(next.in_ms);
    } catch (error) {
      this.#onError(error);
      this.runIn(RETRY_MS);
    }
    this.#isRunning = false;
    this.#arm();
  }

  /** The oldest go first. When more are due than one step takes, every project gets a turn before the next such step. */
  async #step(): Promise<Staged> {
    if (this.#afterProject === undefined) {
      const staged = await stageOldest(this.#sql);
      if (staged.isFull) this.#afterProject = '';
      return staged;
    }
    const staged = await stageByProject(this.#sql, this.#afterProject);
    this.#afterProject = staged.last_project ?? undefined;
    this.runIn(0);
    return staged;
  }
}
