import { compareCursors, type Cursor, type LaneId, laneKey, type LaneWakeup } from '@sendwell/core/delivery/wakeups';
import type { CircuitStatus } from '@sendwell/core/queues/destination-status';
import { type FetchResult, type LaneResult, LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/fetch';
import { MINUTE } from '@sendwell/core/time';
import { Capacity } from './capacity.ts';
import type { Observation, Sent } from './destination.ts';
import { Destinations } from './destinations.ts';
import { type Fetch, planFetchAfter, planFetches, type Reservation } from './fetch-plan.ts';
import { Lane } from './lane.ts';
import { Overflow, type Scan } from './overflow.ts';
import { fewestFirst } from './portions.ts';
import { ReadyLanes } from './ready-lanes.ts';
import { Registry } from './registry.ts';
import { Throttle } from './throttle.ts';
import { WaitList } from './wait-list.ts';

/** More than one, so that a lone request does not wait for another lane's fetch. */
const MAX_FETCHES = 3;
/** The last of them is small. It ends soon, so whoever has many lanes cannot keep the next to come waiting. */
const LAST_FETCH_SIZE = 1 / 8;
const PAUSE_AFTER_FAILED_FETCH_MS = 250;
/** The search for overdue work may read a whole lane, so it is made this seldom. */
const OVERDUE_CHECK_MS = MINUTE;

const throttleKey = ({ project_id, queue }: { project_id: string; queue: string }) => `${project_id} ${queue}`;

function exploreAgain({ lane, exploreFrom }: Reservation): void {
  lane.destination.unexplored ??= lane;
  lane.unexploredFrom = exploreFrom;
}

/** What the dispatcher needs to know of a claim. */
export interface Dispatchable extends Sent {
  payload: { length: number };
  /** An event's payload is read after the claim, but counts from the start. */
  payload_bytes?: number;
}

/** A claim, and the slot that it holds until its result is written. */
export interface Running<Claim> {
  claim: Claim;
  reservation: Reservation;
  bytes: number;
  /** Its ticket among the destination's unanswered attempts. */
  ticket: number;
}

/**
 * Decides what this deliverer starts, and when. It is a state machine with no I/O and no clock: each method is an event
 * at the time `now`, and `takeFetches` gives the fetches to make. Work that cannot start stays in Postgres.
 */
export class Dispatcher {
  readonly capacity: Capacity;
  readonly destinations = new Destinations();
  readonly ready: ReadyLanes;
  readonly overflow: Overflow;
  readonly #throttles = new Registry<Throttle>();
  readonly #lanes = new Map<string, Lane>();
  #fetchesUnderWay = 0;
  #pausedUntil = 0;

  constructor(slots: number, overflow = new Overflow()) {
    this.overflow = overflow;
    this.capacity = new Capacity(slots);
    this.ready = new ReadyLanes(this.capacity);
  }

  /** When to take fetches and scans again if nothing else happens. */
  nextTimerAt(now: number): number {
    if (this.#fetchesUnderWay >= MAX_FETCHES) return Infinity;
    return this.#pausedUntil > now ? this.#pausedUntil : Math.min(this.ready.nextTimerAt, this.overflow.nextScanAt);
  }

  /** A lane may have work. */
  wake(wakeup: LaneWakeup): void {
    if (wakeup.overflows || (!this.overflow.hasRoomFor(wakeup) && this.#isUntried(wakeup)))
      this.overflow.leaveOut(wakeup);
    else this.#wake(wakeup);
  }

  /** One of the overflow's scans has ended, with no heads if it failed. */
  scanned(scan: Scan, heads: (LaneWakeup & { paused: boolean })[] | undefined, now: number): void {
    for (const head of this.overflow.scanned(scan, heads, now)) if (!head.paused) this.#wake(head);
  }

  /** Reserves slots for the lanes whose turn it is. Answer each fetch with `fetched`. */
  takeFetches(now: number): Fetch[] {
    const fetches: Fetch[] = [];
    while (this.#fetchesUnderWay < MAX_FETCHES && now >= this.#pausedUntil) {
      const size = this.#fetchesUnderWay === MAX_FETCHES - 1 ? LAST_FETCH_SIZE : 1;
      const planned = planFetches(this.ready, this.capacity, size, now);
      if (planned.length === 0) break;
      this.#fetchesUnderWay += planned.length;
      fetches.push(...planned);
    }
    return fetches;
  }

  /** The results of these claims are about to be written. Gives a fetch for their groups' next heads, if one is worth it. */
  takeFetchAfter(claims: (LaneId & Cursor)[], now: number): Fetch | undefined {
    if (this.#fetchesUnderWay >= MAX_FETCHES || now < this.#pausedUntil) return undefined;
    const ending = new Map<Lane, Cursor>();
    for (const claim of claims) {
      const lane = this.#lanes.get(laneKey(claim));
      if (lane?.handsOver && lane.isLimited && compareCursors(claim, ending.get(lane) ?? claim) <= 0)
        ending.set(lane, claim);
    }
    const fetch = planFetchAfter(ending, this.ready, this.capacity, now);
    if (fetch) this.#fetchesUnderWay++;
    return fetch;
  }

  /** A fetch has ended, with no result if it failed. Follow it with `started`, and each claim with `ended`. */
  fetched<Claim extends Dispatchable>(fetch: Fetch, result: FetchResult<Claim> | undefined, now: number) {
    if (!result) this.#pausedUntil = now + PAUSE_AFTER_FAILED_FETCH_MS;
    for (const limits of result?.queues ?? []) {
      const throttle = this.#throttles.find(throttleKey(limits))!;
      if (throttle.learn(limits, now)) this.#dropWaitingLanes(throttle, now);
    }
    for (const throttle of fetch.throttles) throttle.isFetching = false;
    if (fetch.followsHandOver)
      fetch.reservations.forEach(({ lane }, index) => (lane.handsOver = !!result?.lanes[index]!.claims.length));
    const running = fetch.reservations.map((each, index) => this.#conclude(each, result?.lanes[index], now));
    for (const throttle of fetch.throttles) this.ready.retry(throttle.waiting);
    const owners = fetch.reservations.map(({ destination }) => destination);
    return fewestFirst(owners, running);
  }

  /** Most of a fetch's claims have been started. Until then its lanes wait, so that claims do not pile up in memory. */
  started(fetch: Fetch, now: number): void {
    this.#fetchesUnderWay--;
    this.releaseLanes(fetch, [], now);
  }

  /** Lets those of a fetch's lanes go on that have no claim left to start, so that they do not wait for a flood beside them. */
  releaseLanes(fetch: Fetch, toStart: Running<unknown>[], now: number): void {
    const held = new Set(toStart.map(({ reservation }) => reservation));
    for (const { lane } of fetch.reservations.filter((each) => !held.has(each))) {
      lane.isFetching = false;
      if (lane.cursor) this.ready.add(lane);
      else this.#forgetIfIdle(lane, now);
    }
    fetch.reservations = [...held];
  }

  /** An attempt has met a response or a failure. Returns for how long its queue has to leave the destination alone. */
  observe(
    { claim, reservation, ticket }: Running<Dispatchable>,
    observation: Observation,
    now: number,
  ): number | undefined {
    const { lane, purpose } = reservation;
    const { destination } = lane;
    destination.unanswered.delete(ticket, claim);
    const wasOpen = destination.circuit.isOpen;
    const isWorking = destination.observe(claim, observation, now);
    this.destinations.note(destination, observation, wasOpen, now);
    // More like it may be waiting behind those that hang.
    if (isWorking && purpose === 'explore') {
      destination.hasWorkingRoute = true;
      exploreAgain(reservation);
    }
    if (observation.status !== 429 || !observation.retryAfterMs || !lane.throttle.hasRate) return undefined;
    lane.pausedUntil = Math.max(lane.pausedUntil, now + observation.retryAfterMs);
    return observation.retryAfterMs;
  }

  /** Whether other work waits, or soon may, for this claim to end. */
  needsSlotOf({ reservation: { lane } }: Running<Dispatchable>, now: number): boolean {
    if (lane.cursor || lane.isFetching || lane.isLimited) return true;
    return lane.destination.room(now) === 0 || this.capacity.used > this.capacity.total / 2;
  }

  /** A claim's result has been written, or never will be. */
  ended({ claim, reservation, bytes, ticket }: Running<Dispatchable>, now: number): void {
    const { lane } = reservation;
    lane.destination.unanswered.delete(ticket, claim);
    lane.running--;
    if (lane.throttle.generation !== null) {
      lane.throttle.attemptEnded();
      this.ready.retry(lane.throttle.waiting);
    }
    this.#giveBack(reservation, 1, bytes);
    this.#forgetIfIdle(lane, now);
  }

  /** Another deliverer, or this one, has stored the state of a circuit. */
  shareCircuit(status: CircuitStatus, now: number): void {
    const destination = this.destinations.share(status, now);
    if (!destination) return;
    this.overflow.release(destination);
    this.ready.retry(destination.waiting);
  }

  /** The lanes that have work, for other deliverers to take over. */
  pendingWakeups(): LaneWakeup[] {
    const known = [...this.#lanes.values()].flatMap(({ id, cursor, keyed, destination: { tenant } }) =>
      cursor ? { ...id, ...cursor, keyed, tenant } : [],
    );
    return [...known, ...this.overflow.pendingWakeups];
  }

  #wake(wakeup: LaneWakeup): void {
    const lane = this.#lanes.get(laneKey(wakeup)) ?? this.#createLane(wakeup);
    const { throttle, destination } = lane;
    throttle.wake(wakeup.generation);
    lane.keyed ||= wakeup.keyed === true;
    // A hand-over names the head that it released.
    lane.handsOver ||= wakeup.id !== undefined;
    if (wakeup.due_at > destination.newestDueAt) {
      destination.newestDueAt = wakeup.due_at;
      destination.unexplored = lane;
      if (lane.unexploredFrom?.priority !== wakeup.priority) lane.unexploredFrom = wakeup;
    }
    const hasMoved = lane.rewind(wakeup);
    const isOutOfRank = hasMoved && lane.waitingIn === throttle.waiting && throttle.generation !== null;
    if (!lane.isFetching && (!lane.waitingIn || isOutOfRank)) this.ready.add(lane);
    this.ready.retry(throttle.waiting);
    this.ready.retry(destination.waiting);
  }

  #conclude<Claim extends Dispatchable>(reservation: Reservation, result: LaneResult<Claim> | undefined, now: number) {
    const { lane, purpose, request, cursor } = reservation;
    const { claims = [], blocked = 0, pausedForMs }: Partial<LaneResult<Claim>> = result ?? {};
    // A search for overdue work, or for a probe out of order, says nothing about the rest of the lane.
    const next: Cursor | undefined = result && !request.only ? result.next : cursor;
    if (next) lane.rewind(next);
    if (result) this.overflow.release(lane.destination);
    if (result && purpose === 'overdue' && !result.next) lane.overdueCheckAt = now + OVERDUE_CHECK_MS;
    if (pausedForMs !== undefined) lane.pausedUntil = now + pausedForMs;
    lane.keyed = result?.keyed ?? lane.keyed;
    lane.needsBytes = result?.needsBytes ?? 0;
    lane.lookahead = blocked * 2;
    lane.running += claims.length;

    let unusedBytes = request.bytes;
    const running = claims.map((claim): Running<Claim> => {
      const bytes = Math.max(0, (claim.payload_bytes ?? claim.payload.length) - LIGHT_PAYLOAD_BYTES);
      unusedBytes -= bytes;
      return { claim, reservation, bytes, ticket: lane.destination.started(claim, now) };
    });
    if (purpose !== 'work' && claims.length > 0) lane.destination.exploredAt = now;
    // The probe that was found did not fit. The next search has room for it.
    if (purpose === 'explore' && lane.needsBytes > 0 && claims.length === 0) exploreAgain(reservation);
    if (purpose === 'work') lane.destination.rate.spend(claims.length - request.room, now);
    this.#giveBack(reservation, request.room - claims.length, unusedBytes);
    return running;
  }

  /** Resuming a paused queue wakes all its lanes again, so they need not be remembered. */
  #dropWaitingLanes({ waiting }: Throttle, now: number): void {
    for (let lane; (lane = waiting.first);) {
      WaitList.leave(lane);
      lane.cursor = undefined;
      this.#forgetIfIdle(lane, now);
    }
  }

  #giveBack(reservation: Reservation, slots: number, bytes: number): void {
    const { destination } = reservation.lane;
    this.capacity.add(reservation, -slots, -bytes);
    this.ready.retry(destination.waiting);
    if (bytes > 0) this.ready.retry(destination.waitingForBytes);
  }

  /**
   * Whether it is for a new destination, and so can only have to wait for its turn. A queue's limits go to the best of
   * all its lanes, so none of those may be left out.
   */
  #isUntried(wakeup: LaneWakeup): boolean {
    if (!this.destinations.isNew(wakeup)) return false;
    const throttle = this.#throttles.find(throttleKey(wakeup));
    return !throttle || (throttle.generation ?? wakeup.generation ?? null) === null;
  }

  #createLane(id: LaneWakeup): Lane {
    const isUntried = this.#isUntried(id);
    const throttle = this.#throttles.acquire(throttleKey(id), () => new Throttle(id));
    const lane = new Lane(id, throttle, this.destinations.acquire(id));
    this.#lanes.set(laneKey(id), lane);
    if (isUntried) this.overflow.count(id, lane.destination);
    return lane;
  }

  #forgetIfIdle(lane: Lane, now: number): void {
    if (lane.cursor || lane.isFetching || lane.running > 0) return;
    this.#lanes.delete(laneKey(lane.id));
    if (lane.destination.unexplored === lane) lane.destination.unexplored = undefined;
    this.#throttles.release(throttleKey(lane.id), now);
    this.overflow.release(lane.destination);
    this.destinations.release(lane.destination, now);
  }
}
