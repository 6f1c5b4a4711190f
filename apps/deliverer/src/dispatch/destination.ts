import type { DestinationId } from '@sendwell/core/queues/destination-status';
import { SECOND } from '@sendwell/core/time';
import { Bag } from '@sendwell/runtime/bag';
import { AdaptiveRate } from './adaptive-rate.ts';
import type { Holder, Owner, Trust } from './capacity.ts';
import { CircuitBreaker, MIN_PROBE_GAP_MS } from './circuit-breaker.ts';
import type { Lane } from './lane.ts';
import { WaitList } from './wait-list.ts';

const FIRST_LIMIT = 16;
const LEAST_LIMIT = 4;
/** What a limit that is in use is multiplied by with each round trip: at first, and after any sign of strain. */
const FIRST_GROWTH = 4;
const WARY_GROWTH = 2;
/** Attempts that have had no response for this long may be hanging. */
const STALLED_AFTER_MS = SECOND;
const FAILED_URLS_KEPT = 50;
const FAILURES_TO_YIELD = 3;

/** These say that the whole host is overloaded or away. A 500 says only that one request went wrong. */
const OUTAGE_STATUSES = [429, 502, 503, 504];

/** What an attempt met. Without a status, `isOutage` tells whether it timed out or could not connect. */
export type Observation =
  { status: number; retryAfterMs?: number } | { status?: undefined; error: string; isOutage: boolean };

export interface Sent {
  id: string;
  url: string;
}

export const keyOf = ({ project_id, origin }: DestinationId) => `${project_id} ${origin}`;

/** One project's use of one origin: how much it can take at once and each second, and its circuit breaker. */
export class Destination implements Holder {
  readonly key: string;
  readonly project_id: string;
  readonly tenant: string | undefined;
  readonly origin: string;
  readonly circuit = new CircuitBreaker();
  readonly rate = new AdaptiveRate();
  readonly waiting: WaitList;
  readonly waitingForBytes: WaitList;
  /** The attempts that have had no response yet. */
  readonly unanswered = new Bag<Sent>();
  trust: Trust = 'untried';
  limit = FIRST_LIMIT;
  slots = 0;
  bytes = 0;
  /** The lane with the newest work, until a probe has looked there for a request that differs from those that fail. */
  unexplored: Lane | undefined;
  /** The due time of the newest work that it knows of. */
  newestDueAt = -Infinity;
  exploredAt = -Infinity;
  /** The last such probe went well, so the next need not wait. */
  hasWorkingRoute = false;
  #growth = FIRST_GROWTH;
  #progressAt = -Infinity;
  #failedUrls: string[] = [];
  #failuresInARow = 0;

  constructor({ project_id, tenant, origin }: DestinationId & Owner) {
    this.key = keyOf({ project_id, origin });
    this.project_id = project_id;
    this.tenant = tenant ?? undefined;
    this.origin = origin;
    this.waiting = new WaitList(this);
    this.waitingForBytes = new WaitList(this);
  }

  get destination(): string {
    return this.origin;
  }

  /** How many ordinary attempts it can take now. */
  room(now: number): number {
    return this.circuit.isOpen ? 0 : Math.max(0, Math.min(this.limit - this.slots, this.rate.allowance(now)));
  }

  /** Whether its attempts should let those to other destinations go first. */
  get isFailing(): boolean {
    return this.#failuresInARow >= FAILURES_TO_YIELD || this.circuit.isOpen;
  }

  /** When to send the next request in line as a probe. */
  get probeAt(): number {
    return this.circuit.isOpen && this.slots === 0 ? this.circuit.nextProbeAt : Infinity;
  }

  /** When to look among the newest work for a probe, because only one path of the host may be failing or hanging. */
  get exploreAt(): number {
    if (this.unexplored?.waitingIn !== this.waiting || (!this.circuit.isOpen && this.unanswered.size === 0))
      return Infinity;
    if (this.hasWorkingRoute) return -Infinity;
    const troubleAt = this.circuit.isOpen ? this.circuit.openedAt! : this.#progressAt;
    return Math.max(troubleAt + STALLED_AFTER_MS, this.exploredAt + MIN_PROBE_GAP_MS);
  }

  /** The URLs that hang or have just failed. */
  get suspectUrls(): string[] {
    return [...this.#failedUrls, ...this.unanswered.values().map((sent) => sent.url)];
  }

  /** Returns its ticket in `unanswered`. */
  started(sent: Sent, now: number): number {
    if (this.unanswered.size === 0) this.#progressAt = now;
    return this.unanswered.add(sent);
  }

  /** Returns whether the destination seems to be in working order. */
  observe(sent: Sent, observation: Observation, now: number): boolean {
    const { status } = observation;
    this.#failuresInARow = status !== undefined && status < 300 ? 0 : this.#failuresInARow + 1;
    if (status !== undefined) {
      this.trust = 'responsive';
      this.#progressAt = now;
      if (!OUTAGE_STATUSES.includes(status)) return this.#served(status, now);
    } else if (observation.isOutage) {
      this.trust = 'unresponsive';
      this.limit = Math.max(LEAST_LIMIT, Math.floor(this.limit * 0.8));
    } else if (!this.circuit.isOpen) return false;

    this.#growth = WARY_GROWTH;
    this.#failedUrls = [...this.#failedUrls.slice(1 - FAILED_URLS_KEPT), sent.url];
    if (status === 429) this.rate.refused(now);
    // A host that refuses only what exceeds its rate needs a slower rate, and not a pause.
    if (status !== 429 || this.circuit.isOpen || !this.rate.isAccepting(now)) this.circuit.failed(sent.id, now);
    if (this.circuit.isOpen) this.limit = LEAST_LIMIT;
    return false;
  }

  /** Another deliverer has opened its circuit. */
  openCircuit(openedAt: number, probedAt: number): void {
    this.circuit.open(openedAt, probedAt);
    if (this.trust === 'untried') this.trust = 'unresponsive';
    this.#growth = WARY_GROWTH;
    this.limit = LEAST_LIMIT;
  }

  /** Any such response closes the circuit, but only one that shows no strain raises the limit. */
  #served(status: number, now: number): true {
    this.circuit.close();
    this.rate.accepted(now);
    if (status >= 500) this.#growth = WARY_GROWTH;
    else if (this.slots * this.#growth >= this.limit) this.limit += this.#growth - 1;
    return true;
  }
}
