import type { LanePull } from '@sendwell/core/queues/admit';
import { MAX_HOLD_MS } from './destination.ts';
import type { Lane, Lanes } from './lanes.ts';
import type { Grant, Slots } from './slots.ts';

/** Small enough that a lane which arrives meanwhile waits only milliseconds, large enough to spread a statement's cost. */
const ROWS_PER_PULL = 128;
const LANES_PER_PULL = 64;

/** Slots set aside for one lane while Postgres is asked for its work. */
export interface Offer extends Grant {
  lane: Lane;
  pull: LanePull;
  /** The one attempt that tests a held destination. */
  probe: boolean;
  /** The lane's door's knocks when the offer was made. */
  knocks: number;
}

/** What the destination itself can take from this lane. */
function intake(lane: Lane, now: number): { room: number; probe?: true; due_before?: number } {
  const { destination } = lane;
  const room = destination.limit - destination.slots;
  if (destination.heldSince === undefined) return { room };
  if (now - destination.heldSince > MAX_HOLD_MS && now >= lane.overdueCheckAt)
    return { room, due_before: now - MAX_HOLD_MS };
  return { room: destination.mayProbe(now) ? 1 : 0, probe: true };
}

/** Admission before claiming: picks ready lanes in turn, and sets slots aside for those that can use some. */
export class Offers {
  /** Lanes that wait for a slot or for bytes that others hold. */
  readonly starved = new Set<Lane>();
  readonly #lanes: Lanes;
  readonly #slots: Slots;

  constructor(lanes: Lanes, slots: Slots) {
    this.#lanes = lanes;
    this.#slots = slots;
  }

  make(now: number, gatedProject?: string): Offer[] {
    const picked: Lane[] = [];
    for (let lane; picked.length < LANES_PER_PULL && (lane = this.#lanes.takeReady(gatedProject));) {
      if (this.#roomOrWait(lane, now) > 0) picked.push(lane);
    }
    const share = Math.ceil(ROWS_PER_PULL / picked.length);
    return picked.flatMap((lane) => {
      // Asked again, because the lanes before this one have taken their slots since.
      const room = Math.min(share, this.#roomOrWait(lane, now));
      return room > 0 ? this.#offer(lane, room, now) : [];
    });
  }

  #roomOrWait(lane: Lane, now: number): number {
    const own = intake(lane, now).room;
    const shared = this.#slots.roomFor(lane.destination);
    if (lane.door.closed) this.#lanes.wait(lane, lane.door.waiting);
    else if (own <= 0) this.#lanes.wait(lane, lane.destination.waiting);
    else if (shared <= 0) this.#lanes.wait(lane, this.starved);
    else return Math.min(own, shared);
    return 0;
  }

  #offer(lane: Lane, room: number, now: number): Offer {
    const { destination, lookahead } = lane;
    const { probe = false, due_before } = intake(lane, now);
    const pull = { ...lane.id, ...lane.next!, room, bytes: this.#slots.bytesFor(destination), lookahead, due_before };
    const offer = {
      lane,
      pull,
      probe,
      destination,
      doubtful: destination.health !== 'answering',
      knocks: lane.door.knocks,
    };
    this.#slots.add(offer, room, 0);
    lane.next = undefined;
    lane.pulling = true;
    return offer;
  }
}
