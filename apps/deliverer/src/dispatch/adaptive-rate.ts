import { SECOND } from '@sendwell/core/time';

const WINDOW_MS = SECOND;
/** The rate stays a little above what the destination accepted, so that it finds out when it may go faster. */
const HEADROOM = 1.1;
const GROWTH = 1.25;
/** Added to every rate, so that it never reaches zero. */
const LEAST_PER_SECOND = 0.5;
const LIFTED_AFTER_MS = 30 * SECOND;
/** Starts that were missed within this time may still be made. */
const BURST_MS = 50;

/** Slows a destination that answers 429 down to the rate at which it accepts requests. Until then it sets no limit. */
export class AdaptiveRate {
  #perSecond = Infinity;
  #nextStartAt = -Infinity;
  #refusedAt = -Infinity;
  #window = { startedAt: -Infinity, accepted: 0, acceptedBefore: 0, wasRefused: false };

  /** How many attempts may start now. */
  allowance(now: number): number {
    if (this.#perSecond === Infinity) return Infinity;
    return Math.max(0, Math.floor(((now - this.#opensAt(now)) * this.#perSecond) / SECOND) + 1);
  }

  get nextStartAt(): number {
    return this.#nextStartAt;
  }

  /** A negative count gives back starts that were not used. */
  spend(count: number, now: number): void {
    if (this.#perSecond !== Infinity) this.#nextStartAt = this.#opensAt(now) + (count * SECOND) / this.#perSecond;
  }

  accepted(now: number): void {
    this.#roll(now);
    this.#window.accepted++;
  }

  refused(now: number): void {
    this.#roll(now);
    const { startedAt, accepted, acceptedBefore } = this.#window;
    if (this.#perSecond === Infinity) {
      this.#perSecond = Math.max(accepted, acceptedBefore) * HEADROOM + LEAST_PER_SECOND;
      // What it has just accepted counts against that rate. Otherwise the rest of a burst's second would all be refused.
      this.#nextStartAt = Math.max(now, startedAt + (accepted * SECOND) / this.#perSecond);
    }
    this.#window.wasRefused = true;
    this.#refusedAt = now;
  }

  /** Whether the destination has accepted anything in the last one or two windows. */
  isAccepting(now: number): boolean {
    this.#roll(now);
    return this.#window.accepted + this.#window.acceptedBefore > 0;
  }

  #opensAt(now: number): number {
    return Math.max(this.#nextStartAt, now - BURST_MS);
  }

  #roll(now: number): void {
    const { startedAt, accepted, wasRefused } = this.#window;
    if (now - startedAt < WINDOW_MS) return;
    if (now - this.#refusedAt > LIFTED_AFTER_MS) this.#perSecond = Infinity;
    else if (wasRefused) this.#perSecond = accepted * HEADROOM + LEAST_PER_SECOND;
    else this.#perSecond = Math.max(this.#perSecond, accepted * GROWTH + 1);
    const acceptedBefore = now - startedAt < 2 * WINDOW_MS ? accepted : 0;
    this.#window = { startedAt: now, accepted: 0, acceptedBefore, wasRefused: false };
  }
}
