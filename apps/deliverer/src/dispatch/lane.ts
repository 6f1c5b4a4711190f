import { compareCursors, type Cursor, type LaneId } from '@sendwell/core/delivery/wakeups';
import type { Destination } from './destination.ts';
import type { Throttle } from './throttle.ts';
import type { Entry, WaitList } from './wait-list.ts';

/** What the dispatcher knows of one queue's work for one destination. */
export class Lane {
  readonly id: LaneId;
  readonly throttle: Throttle;
  readonly destination: Destination;
  /** Where work may start. Undefined when there is none that we know of. */
  cursor: Cursor | undefined;
  /** Whether its work was last seen to have concurrency keys. */
  keyed = false;
  /** Whether its groups were last seen to have more work behind their heads. */
  handsOver = false;
  isFetching = false;
  /** Whether it has been fetched from since the dispatcher first learned of it. */
  wasFetched = false;
  /** The counted size of its next payload, if a fetch has left that behind. */
  needsBytes = 0;
  /** Grows while fetches meet rows that are blocked in their groups. */
  lookahead = 0;
  running = 0;
  /** The destination has asked its queue to wait until then. */
  pausedUntil = 0;
  pauseList: WaitList | undefined;
  /** When to look again for work that an open circuit has held too long. */
  overdueCheckAt = 0;
  /** Where the work begins that has arrived since a probe last looked. */
  unexploredFrom: Cursor | undefined;
  /** A lane that has a cursor and is not being fetched from is in exactly one wait list. */
  waitingIn: WaitList | undefined;
  entry: Entry | undefined;

  constructor({ project_id, queue, origin }: LaneId, throttle: Throttle, destination: Destination) {
    this.id = { project_id, queue, origin };
    this.throttle = throttle;
    this.destination = destination;
  }

  /** Whether fetching from it takes the checks of a queue's limits or of a group. */
  get isLimited(): boolean {
    return this.keyed || this.throttle.generation !== null;
  }

  /** Notes that there may be work from here on. Returns whether that moved the cursor. */
  rewind(to: Cursor): boolean {
    if (this.cursor && compareCursors(to, this.cursor) >= 0) return false;
    this.cursor = { priority: to.priority, due_at: to.due_at, id: to.id };
    return true;
  }
}
