import { SECOND } from '@sendwell/core/time';

/** Counted in different deliveries, so that one request's own retries never open the circuit. */
const FAILURES_TO_OPEN = 8;
export const MIN_PROBE_GAP_MS = 2 * SECOND;
const MAX_PROBE_GAP_MS = 30 * SECOND;

/** While a destination's circuit is open, its work waits and only probes are sent. A probe is one waiting request. */
export class CircuitBreaker {
  /** Undefined while it is closed. */
  openedAt: number | undefined;
  #probedAt = -Infinity;
  #failedInARow: Set<string> | undefined;

  get isOpen(): boolean {
    return this.openedAt !== undefined;
  }

  /** Probes grow rarer as the outage grows longer. */
  get nextProbeAt(): number {
    const gap = (this.#probedAt - this.openedAt!) / 8;
    return this.#probedAt + Math.min(Math.max(gap, MIN_PROBE_GAP_MS), MAX_PROBE_GAP_MS);
  }

  failed(deliveryId: string, now: number): void {
    if (this.isOpen) this.#probedAt = now;
    else if ((this.#failedInARow ??= new Set()).add(deliveryId).size >= FAILURES_TO_OPEN) this.open(now, now);
  }

  open(openedAt: number, probedAt: number): void {
    this.openedAt = openedAt;
    this.#probedAt = Math.max(this.#probedAt, probedAt);
  }

  close(): void {
    this.openedAt = undefined;
    this.#failedInARow = undefined;
  }
}
