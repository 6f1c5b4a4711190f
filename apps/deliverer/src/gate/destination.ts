import { HOUR, SECOND } from '@sendwell/core/time';
import type { Lane } from './lanes.ts';

const FIRST_LIMIT = 16;
const LEAST_LIMIT = 4;
/** What a limit that is in use is multiplied by with each round trip: at first, and after any sign of strain. */
const FIRST_GROWTH = 4;
const WARY_GROWTH = 2;
/** Counted in different deliveries, so that one request's own retries never hold it. */
const FAILURES_TO_HOLD = 8;
const MAX_PROBE_GAP_MS = 30 * SECOND;

export const MAX_HOLD_MS = 6 * HOUR;

/** One project's view of one origin: how much it can take at once, and its circuit breaker. */
export class Destination {
  readonly project_id: string;
  readonly origin: string;
  /** Lanes that wait for one of its slots. */
  readonly waiting = new Set<Lane>();
  limit = FIRST_LIMIT;
  slots = 0;
  bytes = 0;
  lanes = 0;
  health: 'untried' | 'answering' | 'failing' = 'untried';
  heldSince: number | undefined;
  #growth = FIRST_GROWTH;
  #probeAt = 0;
  readonly #failed = new Set<string>();

  constructor(projectId: string, origin: string) {
    this.project_id = projectId;
    this.origin = origin;
  }

  mayProbe(now: number): boolean {
    return this.slots === 0 && now >= this.#probeAt;
  }

  /** Any response closes the breaker, but only one that shows no strain raises the limit. */
  answered(status: number): void {
    this.release();
    this.health = 'answering';
    if (status === 429 || status >= 500) this.#growth = WARY_GROWTH;
    else if (this.slots * this.#growth >= this.limit) this.limit += this.#growth - 1;
  }

  /** It could not be reached, or did not answer in time. */
  failed(deliveryId: string, now: number): void {
    this.health = 'failing';
    this.#growth = WARY_GROWTH;
    this.limit = Math.max(LEAST_LIMIT, Math.floor(this.limit * 0.8));
    if (this.heldSince === undefined) this.#failed.add(deliveryId);
    if (this.heldSince !== undefined || this.#failed.size >= FAILURES_TO_HOLD) this.hold(this.heldSince ?? now, now);
  }

  /** Probes grow rarer as the outage grows longer. */
  hold(since: number, now: number): void {
    this.health = 'failing';
    this.heldSince = since;
    this.#growth = WARY_GROWTH;
    this.limit = LEAST_LIMIT;
    this.#probeAt = now + Math.min(Math.max((now - since) / 8, SECOND), MAX_PROBE_GAP_MS);
  }

  release(): void {
    this.heldSince = undefined;
    if (this.#failed.size > 0) this.#failed.clear();
  }
}
