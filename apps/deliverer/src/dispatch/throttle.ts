import type { QueueLimits, RateGrant } from '@sendwell/core/queues/fetch';
import {
  type Rate,
  rateAllowance,
  rateOpensAt,
  type RateState,
  readRateLog,
  recentStarts,
} from '@sendwell/core/queues/rate';
import { MINUTE } from '@sendwell/core/time';
import type { Owner } from './capacity.ts';
import { WaitList } from './wait-list.ts';

/** Whoever frees a vacancy looks for waiting work, so a full queue is asked again only to let go of lanes that have emptied. */
const RECHECK_FULL_MS = MINUTE;

/** `offset` turns our time into the database's, and errs towards earlier. */
interface KnownRate extends Rate {
  state: RateState;
  last_at: number | null;
  offset: number;
}

/**
 * What this deliverer last learned of a queue's limits. Postgres enforces them. The throttle only knows how much is worth
 * asking for, and when.
 */
export class Throttle {
  readonly waiting: WaitList;
  /** When the limits were last edited. Null if the queue has none. */
  generation: number | null = null;
  /** A queue with limits is in one fetch at a time, because a fetch changes what they allow. */
  isFetching = false;
  /** How many of its lanes are in the fetch that is being put together. */
  lanesPicked = 0;
  #vacancies = Infinity;
  #recheckAt = 0;
  #rate: KnownRate | undefined;
  /** What was learned while a fetch was under way, and so may be newer than its result. */
  #meanwhile = { vacancies: 0, wasEdited: false };

  constructor({ project_id, tenant }: Owner) {
    this.waiting = new WaitList({ project_id, tenant });
  }

  get hasRate(): boolean {
    return this.#rate !== undefined;
  }

  /** How many attempts its limits probably allow now. */
  allowance(now: number): number {
    const vacancies = now >= this.#recheckAt ? Math.max(1, this.#vacancies) : this.#vacancies;
    return Math.min(
      vacancies,
      this.#rate ? rateAllowance(this.#rate, this.#rate.state, now + this.#rate.offset) : Infinity,
    );
  }

  isOpen(now: number): boolean {
    return this.generation === null || (!this.isFetching && this.lanesPicked < this.allowance(now));
  }

  /** When it opens if nothing else happens. */
  opensAt(now: number): number {
    if (this.isFetching || this.lanesPicked > 0) return Infinity;
    const rate = this.#rate;
    const byRate = rate ? rateOpensAt(rate, rate.state, now + rate.offset) - rate.offset : now;
    return Math.max(byRate, this.#vacancies > 0 ? now : this.#recheckAt);
  }

  grant(now: number): RateGrant | undefined {
    const rate = this.#rate;
    if (!rate) return undefined;
    const state = { ...rate.state, starts: recentStarts(rate, rate.state, now + rate.offset) };
    const allowance = rateAllowance(rate, state, now + rate.offset);
    return { generation: this.generation!, last_at: rate.last_at, allowance, state };
  }

  /** A wake-up for one of its lanes. The sender may have made a vacancy, or seen other limits. */
  wake(generation: number | null | undefined): void {
    if (generation !== undefined && generation !== this.generation) {
      this.#forget(generation);
      this.#meanwhile.wasEdited = true;
    }
    this.#vacancies = Math.max(1, this.#vacancies);
    this.#meanwhile.vacancies = Math.max(1, this.#meanwhile.vacancies);
  }

  attemptEnded(): void {
    this.#vacancies++;
    this.#meanwhile.vacancies++;
  }

  fetchStarted(): void {
    this.isFetching = this.generation !== null;
    this.lanesPicked = 0;
    this.#meanwhile = { vacancies: 0, wasEdited: false };
  }

  /** Takes in what a fetch found. Returns whether the queue is known to be paused. */
  learn({ generation, details }: QueueLimits, now: number): boolean {
    const mayBeStale = this.#meanwhile.wasEdited && generation !== this.generation;
    this.#meanwhile.wasEdited = false;
    if (mayBeStale) return false;
    const known = generation === this.generation ? this.#rate : undefined;
    if (generation !== this.generation) this.#forget(generation);
    if (!details) return false;
    const { rate, log, vacancies, paused } = details;
    this.#vacancies = vacancies === null ? Infinity : Math.max(0, vacancies) + this.#meanwhile.vacancies;
    this.#recheckAt = now + RECHECK_FULL_MS;
    const last_at = log?.last_at ?? null;
    // An unchanged log is not read again, since its times would be moved anew after a step of the database's clock.
    if (known?.last_at !== last_at)
      this.#rate = rate
        ? { ...rate, state: readRateLog(rate, log, details.now), last_at, offset: details.now - now }
        : undefined;
    return paused;
  }

  #forget(generation: number | null): void {
    this.generation = generation;
    this.#vacancies = Infinity;
    this.#rate = undefined;
  }
}
