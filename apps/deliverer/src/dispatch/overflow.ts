import type { LaneId, LaneWakeup } from '@sendwell/core/delivery/wakeups';
import { FairShares } from '@sendwell/core/fair-shares';
import type { Owner } from './capacity.ts';
import type { Destination } from './destination.ts';

/** Enough to keep every slot busy. A waiting lane and its destination take about 4 KB of the process's memory. */
const MAX_UNTRIED = 2000;
/** A pass also reads the lanes that are known already, so passes must not follow each other without a break. */
const REST_MS = 500;
/** The first tenant gets 16 of a range's spare places, and those that follow get fewer as the places run out. */
const SPARE_MULTIPLES = { project: Infinity, tenant: 1 / 128 };

/** The lanes of one queue, or of all of a project's endpoints. */
interface Range {
  /** Before its first lane. */
  start: LaneId;
  /** How many of its lanes wait for the first fetch of their destination. */
  untried: number;
  /** As many places again, for tenants' lanes that find the range full. So a few tenants cannot shut out the rest. */
  spare: FairShares;
  /** Whether a lane has been left out since the last pass began. */
  needsPass: boolean;
  /** Where the pass that is under way has come to. */
  after: LaneId | undefined;
  /** Infinity while a page is being read. */
  scanAt: number;
}

/** A read of the heads of up to `limit` lanes, in index order. */
export interface Scan {
  after: LaneId;
  limit: number;
}

/** Lanes that are both a queue and an origin form a range with the others of their prefix. */
const rangeName = ({ queue, origin }: LaneId) => (queue === origin ? queue.slice(0, queue.indexOf('/') + 1) : queue);
const rangeKey = (lane: LaneId) => `${lane.project_id} ${rangeName(lane)}`;
const hasSparePlace = ({ spare }: Range, owner: Owner) => !!owner.tenant && spare.roomFor(owner) > 0;

/**
 * Bounds the memory of a burst to many new destinations. Once enough lanes of a range wait for their first fetch, further
 * ones are left out. Their work is in Postgres, and a pass over the range reads them page by page as room is made.
 */
export class Overflow {
  readonly #limit: number;
  readonly #ranges = new Map<string, Range>();
  readonly #rangeOf = new Map<Destination, { range: Range; isSpare: boolean }>();
  readonly #overflowing = new Set<Range>();

  constructor(limit = MAX_UNTRIED) {
    this.#limit = limit;
  }

  get nextScanAt(): number {
    let at = Infinity;
    for (const range of this.#overflowing) at = Math.min(at, this.#scanAt(range));
    return at;
  }

  /** Wake-ups that have another deliverer make the passes that are still owed. */
  get pendingWakeups(): LaneWakeup[] {
    return [...this.#overflowing].map(({ start }) => ({ ...start, priority: 0, due_at: 0, overflows: true }));
  }

  hasRoomFor(lane: LaneWakeup): boolean {
    const range = this.#ranges.get(rangeKey(lane));
    return !range || range.untried < this.#limit || hasSparePlace(range, lane);
  }

  leaveOut(lane: LaneId): void {
    const range = this.#rangeFor(lane);
    range.needsPass = true;
    this.#overflowing.add(range);
  }

  /** Counts the lane that brought a new destination, until `release`. */
  count(lane: LaneId, destination: Destination): void {
    const range = this.#rangeFor(lane);
    const isSpare = range.untried >= this.#limit && hasSparePlace(range, destination);
    if (isSpare) range.spare.add(destination, 1);
    else range.untried++;
    this.#rangeOf.set(destination, { range, isSpare });
  }

  /** The destination no longer waits for its first turn. */
  release(destination: Destination): void {
    const { range, isSpare } = this.#rangeOf.get(destination) ?? {};
    if (!range) return;
    this.#rangeOf.delete(destination);
    if (isSpare) range.spare.add(destination, -1);
    else range.untried--;
    this.#forgetIfIdle(range);
  }

  /** Answer each with `scanned`. */
  takeScans(now: number): Scan[] {
    const scans: Scan[] = [];
    for (const range of this.#overflowing) {
      if (this.#scanAt(range) > now) continue;
      if (!range.after) [range.after, range.needsPass] = [range.start, false];
      range.scanAt = Infinity;
      scans.push({ after: range.after, limit: Math.ceil(this.#limit / 2) });
    }
    return scans;
  }

  /** A scan has ended, with no heads if it failed. Returns those that belong to its range. */
  scanned<Head extends LaneId>({ after, limit }: Scan, heads: Head[] | undefined, now: number): Head[] {
    const key = rangeKey(after);
    const range = this.#ranges.get(key)!;
    const own = heads?.filter((head) => rangeKey(head) === key) ?? [];
    if (heads) range.after = own[limit - 1];
    range.scanAt = heads && range.after ? now : now + REST_MS;
    if (!range.after && !range.needsPass) this.#overflowing.delete(range);
    this.#forgetIfIdle(range);
    return own;
  }

  /** Wake-ups fill a range only up to the limit, so they cannot keep a pass from its turn. */
  #scanAt(range: Range): number {
    return range.untried <= this.#limit ? range.scanAt : Infinity;
  }

  #rangeFor(lane: LaneId): Range {
    let range = this.#ranges.get(rangeKey(lane));
    if (range) return range;
    const start = { project_id: lane.project_id, queue: rangeName(lane), origin: '' };
    const spare = new FairShares(this.#limit, SPARE_MULTIPLES);
    range = { start, untried: 0, spare, needsPass: false, after: undefined, scanAt: 0 };
    this.#ranges.set(rangeKey(lane), range);
    return range;
  }

  #forgetIfIdle(range: Range): void {
    if (range.untried + range.spare.used === 0 && !this.#overflowing.has(range))
      this.#ranges.delete(rangeKey(range.start));
  }
}
