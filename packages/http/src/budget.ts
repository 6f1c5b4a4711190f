import { KB, MIB } from '@sendwell/core/bytes';
import { unavailable } from '@sendwell/core/errors';
import { FairLine } from '@sendwell/core/fair-line';
import { FairShares, type Holder } from '@sendwell/core/fair-shares';

// Bytes are those of the data itself, which is copied about six times on its way to Postgres. These bounds, with one
// call that overdraws, keep the process under 500 MB.
const MAX_CALLS = 2500;
const MAX_BYTES = 24 * MIB;
/** Alone, a project gets four fifths, and a tenant half of that. */
const MULTIPLES = { project: 4, tenant: 1 };

/** The bound on calls covers this much of each, so a small call never waits. */
export const SMALL_BYTES = 16 * KB;
/** Larger calls leave room for a call of this size. */
export const MODEST_BYTES = 512 * KB;

const MAX_WAIT_MS = 3000;

const overloaded = () => unavailable('The server has more work than it can take. Try again shortly');

/** One call's part of the budget. */
export interface Share {
  readonly holder: Holder;
  /** What the call holds. */
  bytes: number;
  /** The part of that which is taken from its holder's fair share. */
  counted: number;
  isClosed: boolean;
}

interface Waiter {
  holder: Holder;
  share: Share;
  more: number;
  end(error?: Error): void;
}

const toCount = (bytes: number) => Math.max(0, bytes - SMALL_BYTES);

/**
 * Bounds the calls and the memory that an api has in hand, and shares them by project and then by tenant.
 *
 * One call at a time may overdraw: it gets all that it asks for, beside the fair shares. So a call that is larger than
 * any share still succeeds, and calls that each hold some and wait for more cannot block one another for good.
 */
export class Budget {
  readonly #calls = new FairShares(MAX_CALLS, MULTIPLES);
  readonly #bytes: FairShares;
  readonly #waiting = new FairLine<Waiter>();
  readonly #waitMs: number;
  #overdrawn: Share | undefined;

  constructor(maxBytes = MAX_BYTES, waitMs = MAX_WAIT_MS) {
    this.#waitMs = waitMs;
    this.#bytes = new FairShares(maxBytes, MULTIPLES);
  }

  /** Whether a call may be keeping others waiting. */
  isInTheWay(share: Share): boolean {
    return share.bytes > SMALL_BYTES && !this.#waiting.isEmpty;
  }

  /** Throws a 503 if the holder has too many calls. */
  open(holder: Holder): Share {
    if (this.#calls.roomFor(holder) < 1) throw overloaded();
    this.#calls.add(holder, 1);
    return { holder, bytes: 0, counted: 0, isClosed: false };
  }

  /** Adds to a share if that needs no wait. */
  tryGrow(share: Share, more: number): boolean {
    if (share.isClosed) return false;
    if (share !== this.#overdrawn && !this.#fits(share, more)) {
      if (this.#overdrawn || !mayOverdraw(share, more)) return false;
      this.#overdrawn = share;
    }
    this.#set(share, share.bytes + more);
    return true;
  }

  /** Adds to a share. It waits a moment for room, and then throws a 503. */
  async grow(share: Share, more: number): Promise<void> {
    if (this.tryGrow(share, more)) return;
    if (share.isClosed) throw overloaded();
    await new Promise<void>((resolve, reject) => {
      const end = (error?: Error) => {
        clearTimeout(timer);
        this.#waiting.remove(waiter);
        if (error) reject(error);
        else resolve();
      };
      const timer = setTimeout(() => end(overloaded()), this.#waitMs);
      const waiter = { holder: share.holder, share, more, end };
      this.#waiting.add(waiter);
    });
  }

  /** Sets a share to what its call holds by now, whether there is room or not. */
  resize(share: Share, bytes: number): void {
    const freesRoom = bytes < share.bytes && (share.counted > 0 || share === this.#overdrawn);
    this.#set(share, bytes);
    if (freesRoom) this.#admitWaiting();
  }

  close(share: Share): void {
    if (share.isClosed) return;
    share.isClosed = true;
    this.#calls.add(share.holder, -1);
    this.resize(share, 0);
  }

  /** A large call that has begun leaves less room than one that has not, so that work in hand is finished first. */
  #fits(share: Share, more: number): boolean {
    const wanted = toCount(share.bytes + more);
    if (wanted <= share.counted) return true;
    const toLeave = wanted <= MODEST_BYTES ? 0 : MODEST_BYTES * (share.counted > 0 ? 1 : 2);
    return wanted - share.counted + toLeave <= this.#bytes.roomFor(share.holder);
  }

  #set(share: Share, bytes: number): void {
    const counted = Math.min(toCount(bytes), share === this.#overdrawn ? share.counted : Infinity);
    if (counted !== share.counted) this.#bytes.add(share.holder, counted - share.counted);
    share.bytes = bytes;
    share.counted = counted;
  }

  #admitWaiting(): void {
    const overdrawn = this.#overdrawn;
    if (overdrawn && this.#fits(overdrawn, 0)) {
      this.#overdrawn = undefined;
      this.#set(overdrawn, overdrawn.bytes);
    }
    // Those that fit go first, which keeps the overdraft for one that needs it.
    const next = () =>
      this.#waiting.find(({ share, more }) => share === this.#overdrawn || this.#fits(share, more)) ??
      (this.#overdrawn ? undefined : this.#waiting.find(({ share, more }) => mayOverdraw(share, more)));
    for (let waiter = next(); waiter; waiter = next())
      waiter.end(this.tryGrow(waiter.share, waiter.more) ? undefined : overloaded());
  }
}

/** A modest call that holds nothing blocks nobody while it waits, and it fits once its holder's other calls have ended. */
const mayOverdraw = (share: Share, more: number) => share.counted > 0 || toCount(share.bytes + more) > MODEST_BYTES;
