import { compareCursors, type Cursor } from '@sendwell/core/delivery/wakeups';
import TinyQueue from 'tinyqueue';
import type { Owner } from './capacity.ts';
import type { Lane } from './lane.ts';

/** A lane's position in a wait list. It is void once the lane has another, or none. */
export interface Entry {
  lane: Lane;
  rank: Cursor;
  arrival: number;
}

const UNRANKED: Cursor = { priority: 0, due_at: 0 };

const compareEntries = (a: Entry, b: Entry) => compareCursors(a.rank, b.rank) || a.arrival - b.arrival;

/** One owner's lanes that wait for the same thing. They go by rank, and otherwise in the order in which they came. */
export class WaitList {
  readonly owner: Owner;
  /** The time for which a timer is set to look at it again. */
  timerAt = Infinity;
  #entries: TinyQueue<Entry> | undefined;
  #size = 0;
  #arrivals = 0;

  constructor(owner: Owner) {
    this.owner = owner;
  }

  static leave(lane: Lane): void {
    const list = lane.waitingIn;
    if (list && --list.#size === 0) list.#entries = undefined;
    lane.waitingIn = lane.entry = undefined;
  }

  /** Takes the lane out of whatever list it was in. */
  add(lane: Lane, rank = UNRANKED): void {
    WaitList.leave(lane);
    lane.waitingIn = this;
    lane.entry = { lane, rank, arrival: this.#arrivals++ };
    (this.#entries ??= new TinyQueue<Entry>([], compareEntries)).push(lane.entry);
    this.#size++;
  }

  get first(): Lane | undefined {
    for (let entry; (entry = this.#entries?.peek()); this.#entries!.pop())
      if (entry.lane.entry === entry) return entry.lane;
    return undefined;
  }
}
