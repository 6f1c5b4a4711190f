import type { Claim } from '@sendwell/core/delivery/claim';
import { type LanePull, LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/admit';
import { MINUTE } from '@sendwell/core/time';
import type { LaneResult } from '@sendwell/store/engine/claim-sql';
import { MAX_HOLD_MS } from './destination.ts';
import type { Lane, Lanes, Round } from './lanes.ts';
import type { Grant, Slots } from './slots.ts';

/** Small enough that a lane which arrives meanwhile waits only milliseconds, large enough to spread a statement's cost. */
const ROWS_PER_PULL = 256;
const LANES_PER_PULL = 64;
const LOOKAHEAD_PER_PULL = 512;
/** A held lane is searched this seldom for work that has waited too long, since the search may read all of it. */
const OVERDUE_CHECK_MS = MINUTE;

/** Slots set aside for one lane while Postgres is asked for its work. */
export interface Offer extends Grant {
  lane: Lane;
  pull: LanePull;
  /** The one attempt that tests a held destination. */
  probe: boolean;
  /** The lane's door's knocks when the offer was made. */
  knocks: number;
}

const countedBytes = (claim: Claim) => Math.max(0, claim.payload.length - LIGHT_PAYLOAD_BYTES);

/** What the destination itself can take from this lane. */
function intake(lane: Lane, now: number): { room: number; probe?: true; due_before?: number } {
  const { destination } = lane;
  const room = destination.limit - destination.slots;
  if (destination.heldSince === undefined) return { room };
  if (now - destination.heldSince > MAX_HOLD_MS && now >= lane.overdueCheckAt)
    return { room, due_before: now - MAX_HOLD_MS };
  return { room: destination.mayProbe(now) ? 1 : 0, probe: true };
}

/** Admission before claiming: picks ready lanes in turn, sets slots aside for those that can use some, and takes them back. */
export class Offers {
  readonly #lanes: Lanes;
  readonly #slots: Slots;
  /** Lanes that wait for what others hold. Kept apart, so that healthy traffic does not stir those that hang. */
  readonly #lacking = { slots: new Set<Lane>(), doubtfulSlots: new Set<Lane>(), bytes: new Set<Lane>() };

  constructor(lanes: Lanes, slots: Slots) {
    this.#lanes = lanes;
    this.#slots = slots;
  }

  /** For the ready lanes that these projects have in a round. */
  make(now: number, round: Round, isWanted: (projectId: string) => boolean): Offer[] {
    const picked: Lane[] = [];
    for (let lane; picked.length < LANES_PER_PULL && (lane = this.#lanes.takeReady(round, isWanted));) {
      if (this.#roomOrWait(lane, now) > 0) picked.push(lane);
    }
    const share = (total: number) => Math.ceil(total / picked.length);
    return picked.flatMap((lane) => {
      // Asked again, because the lanes before this one have taken their slots since.
      const room = Math.min(share(ROWS_PER_PULL), this.#roomOrWait(lane, now));
      return room > 0 ? this.#offer(lane, room, Math.min(lane.lookahead, share(LOOKAHEAD_PER_PULL)), now) : [];
    });
  }

  /** Takes in what the pull found. If it failed there is no result, and the lane rests until the next sweep finds it. */
  conclude(offer: Offer, result: LaneResult | undefined, now: number): void {
    const { lane, pull } = offer;
    const { claims = [], next, parked = 0, gated = lane.gated } = result ?? {};
    const gotNowhere = next && claims.length + parked === 0 && gated === lane.gated && !lane.door.isClosed;
    if (result && pull.due_before && !next) lane.overdueCheckAt = now + OVERDUE_CHECK_MS;
    lane.gated = gated;
    lane.pulling = false;
    lane.lookahead = parked * 2;
    lane.running += claims.length;
    for (const claim of claims) this.#slots.add(offer, 0, countedBytes(claim));
    this.#lanes.resume(lane, next);
    if (claims.length < pull.room) this.#giveBack(offer, pull.room - claims.length, 0);
    if (gotNowhere && pull.bytes + this.#slots.bytesFor(lane.destination) === 0)
      this.#lanes.wait(lane, this.#lacking.bytes);
  }

  /** One of the offer's claims has been recorded. */
  finish(offer: Offer, claim: Claim): void {
    offer.lane.running--;
    offer.lane.usedAt = performance.now();
    this.#giveBack(offer, 1, countedBytes(claim));
  }

  #giveBack(offer: Offer, slots: number, bytes: number): void {
    this.#slots.add(offer, -slots, -bytes);
    this.#lanes.resumeAll(offer.destination.waiting);
    this.#lanes.resumeAll(this.#lacking.slots);
    if (offer.doubtful) this.#lanes.resumeAll(this.#lacking.doubtfulSlots);
    if (bytes > 0) this.#lanes.resumeAll(this.#lacking.bytes);
  }

  #roomOrWait(lane: Lane, now: number): number {
    const { door, destination } = lane;
    const own = intake(lane, now).room;
    const shared = this.#slots.roomFor(destination);
    if (door.isClosed) this.#lanes.wait(lane, door.waiting);
    else if (own <= 0) this.#lanes.wait(lane, destination.waiting);
    else if (shared > 0) return Math.min(own, shared);
    else if (destination.health === 'answering' || this.#slots.doubtfulRoom > 0)
      this.#lanes.wait(lane, this.#lacking.slots);
    else this.#lanes.wait(lane, this.#lacking.doubtfulSlots);
    return 0;
  }

  #offer(lane: Lane, room: number, lookahead: number, now: number): Offer {
    const { destination, door } = lane;
    const { probe = false, due_before } = intake(lane, now);
    const pull = { ...lane.id, ...lane.next!, room, bytes: this.#slots.bytesFor(destination), lookahead, due_before };
    const offer = { lane, pull, probe, destination, doubtful: destination.health !== 'answering', knocks: door.knocks };
    this.#slots.add(offer, room, 0);
    lane.next = undefined;
    lane.pulling = true;
    return offer;
  }
}
