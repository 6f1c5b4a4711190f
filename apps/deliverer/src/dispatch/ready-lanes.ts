import { MAX_HOLD_MS } from '@sendwell/core/queues/fetch';
import { SECOND } from '@sendwell/core/time';
import TinyQueue from 'tinyqueue';
import { type Capacity, MODEST_BYTES, newcomer, type Owner, type Trust } from './capacity.ts';
import type { Lane } from './lane.ts';
import { OwnerTurns, type Rotation, Round } from './round.ts';
import { WaitList } from './wait-list.ts';

/** Timers are rounded up to this, so that one fetch serves the queues whose rates open close together. */
const TIMER_STEP_MS = 10;
/** A destination's share of the slots grows when others give theirs back, and nothing tells it so. */
const RECHECK_SHARE_MS = SECOND;

/**
 * What a lane is fetched from for:
 * - `work`: ordinary attempts.
 * - `probe`: its next request, to test an open circuit.
 * - `explore`: a new request that differs from those that fail or hang.
 * - `overdue`: the requests that an open circuit has held too long.
 */
export type Purpose = 'work' | 'probe' | 'explore' | 'overdue';

export interface Pick {
  lane: Lane;
  purpose: Purpose;
}

/** A lane cannot be fetched from until something happens to `list`, or until `until`. */
interface Obstacle {
  list: WaitList;
  until: number;
}

interface Need {
  trust: Trust;
  /** The most that the next payload takes, or 0 if it is a slot that is needed. */
  bytes: number;
}

/** The lanes with one need that wait for others to give capacity back. Each owner's are in one list. */
interface Starved extends Need {
  projects: OwnerTurns<WaitList>;
}

/** A project that holds nothing. */
const NOBODY: Owner = { project_id: '' };

/**
 * Decides which lane is fetched from next. Each lane with work waits in the list of the one thing that stops it. When
 * that thing may have room again, the list gets a turn, and lanes leave it one by one for as long as the room lasts.
 * So an event costs the same however many lanes are waiting.
 */
export class ReadyLanes {
  readonly #capacity: Capacity;
  readonly #round = new Round();
  /** Each kind is added when its first lane starves. There are at most nine. */
  readonly #starved: Starved[] = [];
  readonly #timers = new TinyQueue<{ at: number; list: WaitList }>([], (a, b) => a.at - b.at);
  #turn = 0;
  /** How many lanes have been looked at. The simulation checks that this follows the events and not the lanes. */
  steps = 0;

  constructor(capacity: Capacity) {
    this.#capacity = capacity;
  }

  get nextTimerAt(): number {
    return this.#timers.peek()?.at ?? Infinity;
  }

  /** A lane starts in its queue's list. A queue's limits go to its best work, and without limits its lanes take turns. */
  add(lane: Lane): void {
    const { waiting, generation } = lane.throttle;
    waiting.add(lane, generation === null ? undefined : lane.cursor);
    this.#round.add(waiting);
  }

  /** What the list waits for may have happened. */
  retry(list: WaitList): void {
    if (list.first) this.#round.add(list);
  }

  /** Takes out the next lane that may be fetched from. Reserve a slot for it before asking for another. */
  next(now: number): Pick | undefined {
    while (this.nextTimerAt <= now) {
      const { at, list } = this.#timers.pop()!;
      if (list.timerAt === at) list.timerAt = Infinity;
      this.retry(list);
    }
    // The starved lanes and all others take turns, so that neither can keep a freed slot from the other.
    for (let misses = 0; misses <= this.#starved.length; misses++) {
      const starved = this.#starved[this.#turn++ % (this.#starved.length + 1)];
      const pick = starved ? this.#nextStarved(starved, now) : this.#nextInRound(now);
      if (pick) return pick;
    }
    return this.#nextInRound(now);
  }

  /** Whether a lane whose attempt is ending may be fetched from out of turn, because nothing waits for what it would take. */
  admitsAtOnce(lane: Lane, now: number): boolean {
    const { throttle, destination } = lane;
    if (lane.cursor || lane.isFetching || throttle.waiting.first || destination.waiting.first) return false;
    // The attempt leaves a vacancy.
    throttle.wake(undefined);
    return this.#admit(lane, throttle.waiting, now) === 'work';
  }

  #nextInRound(now: number): Pick | undefined {
    for (let list; (list = this.#round.take());) {
      const pick = this.#advance(list, now);
      if (pick === 'stopped') continue;
      this.retry(list);
      if (pick !== 'moved') return pick;
    }
    return undefined;
  }

  #nextStarved(starved: Starved, now: number): Pick | undefined {
    const { projects } = starved;
    if (projects.size === 0 || !this.#hasRoom(NOBODY, starved)) return undefined;
    // There is room, so only the few projects and tenants that hold their whole share are passed over.
    for (let left = projects.size; left > 0; left--) {
      const tenants = projects.current;
      const { project_id } = tenants.current.owner;
      const pick = this.#hasRoom({ project_id }, starved) ? this.#nextOfProject(tenants, now) : undefined;
      projects.endTurn(tenants.size > 0);
      if (pick) return pick;
    }
    return undefined;
  }

  #nextOfProject(tenants: Rotation<string, WaitList>, now: number): Pick | undefined {
    for (let passed = 0; passed < tenants.size;) {
      const list = tenants.current;
      const pick = this.#advance(list, now);
      tenants.endTurn(list.first !== undefined);
      if (typeof pick === 'object') return pick;
      if (pick === 'stopped' && list.first) passed++;
    }
    return undefined;
  }

  /** Whether a destination of this owner that holds nothing would get what it needs. */
  #hasRoom(owner: Owner, { trust, bytes }: Need): boolean {
    const holder = newcomer(owner, trust);
    return bytes > 0 ? this.#capacity.admitsPayload(holder, bytes) : this.#capacity.roomFor(holder) > 0;
  }

  /** Lets the list's first lane go, or moves it to the list of another obstacle, or finds that the list must wait on. */
  #advance(list: WaitList, now: number): Pick | 'moved' | 'stopped' {
    const first = list.first;
    if (!first) return 'stopped';
    this.steps++;
    const { destination } = first;
    const mayExplore = list === destination.waiting && destination.exploreAt <= now;
    const lane = mayExplore ? destination.unexplored! : first;
    const found = this.#admit(lane, list, now);
    if (typeof found === 'string') {
      WaitList.leave(lane);
      return { lane, purpose: found };
    }
    this.#setTimer(found.list, found.until, now);
    if (found.list === list) return 'stopped';
    if (found.list === lane.throttle.waiting) this.add(lane);
    else found.list.add(lane);
    // A destination's list decides about probes, so it needs a look at its new lane.
    if (found.list === destination.waiting) this.#round.add(found.list);
    return 'moved';
  }

  /** The obstacle that the lane already waits for is checked first, so that a list that cannot move stays whole. */
  #admit(lane: Lane, list: WaitList, now: number): Purpose | Obstacle {
    const { throttle } = lane;
    const byQueue = !throttle.isOpen(now) && { list: throttle.waiting, until: throttle.opensAt(now) };
    if (byQueue && list === throttle.waiting) return byQueue;
    if (lane.pausedUntil > now)
      return { list: (lane.pauseList ??= new WaitList(lane.destination)), until: lane.pausedUntil };
    const byDestination = this.#admitToDestination(lane, list, now);
    if (typeof byDestination === 'object' && byDestination.list === list) return byDestination;
    return byQueue || byDestination;
  }

  #admitToDestination(lane: Lane, list: WaitList, now: number): Purpose | Obstacle {
    const { destination } = lane;
    const { circuit, waiting, slots, limit, trust } = destination;
    const [own, shared] = [destination.room(now), this.#capacity.roomFor(destination)];
    let purpose: Purpose | undefined = own > 0 && shared > 0 ? 'work' : undefined;
    if (!purpose && list === waiting) {
      const isOverdue = circuit.isOpen && now - circuit.openedAt! > MAX_HOLD_MS && now >= lane.overdueCheckAt;
      const mayProbe = this.#capacity.hasRoomForProbe(destination);
      if (isOverdue && slots < limit && shared > 0) purpose = 'overdue';
      else if (mayProbe && lane === destination.unexplored && destination.exploreAt <= now) purpose = 'explore';
      else if (mayProbe && destination.probeAt <= now) purpose = 'probe';
    }

    if (purpose) {
      if (lane.needsBytes === 0 || this.#capacity.admitsPayload(destination, lane.needsBytes)) return purpose;
      const need = { trust, bytes: lane.needsBytes > MODEST_BYTES ? Infinity : MODEST_BYTES };
      if (!this.#hasRoom(destination, need)) return this.#starve(destination, need);
      return { list: destination.waitingForBytes, until: now + RECHECK_SHARE_MS };
    }
    if (own > 0 && !this.#hasRoom(destination, { trust, bytes: 0 }))
      return this.#starve(destination, { trust, bytes: 0 });
    const byRate = !circuit.isOpen && slots < limit && own === 0 ? destination.rate.nextStartAt : Infinity;
    const probeAt = Math.min(destination.probeAt, destination.exploreAt);
    const lacksShare = own > 0 || (probeAt <= now && list === waiting);
    return { list: waiting, until: Math.min(byRate, lacksShare ? now + RECHECK_SHARE_MS : probeAt) };
  }

  #starve({ project_id, tenant }: Owner, { trust, bytes }: Need): Obstacle {
    let starved = this.#starved.find((each) => each.trust === trust && each.bytes === bytes);
    if (!starved) this.#starved.push((starved = { trust, bytes, projects: new OwnerTurns() }));
    const owner = { project_id, tenant };
    return { list: starved.projects.of(owner, () => new WaitList(owner)), until: Infinity };
  }

  #setTimer(list: WaitList, until: number, now: number): void {
    const at = Math.ceil(Math.max(until, now + 1) / TIMER_STEP_MS) * TIMER_STEP_MS;
    if (at >= list.timerAt) return;
    list.timerAt = at;
    this.#timers.push({ at, list });
  }
}
