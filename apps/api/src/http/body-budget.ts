import { MIB } from '@sendwell/core/bytes';
import { unavailable } from '@sendwell/core/errors';

// A body is copied several times on its way to Postgres. These bounds keep the process under 500 MB.
const MAX_CALLS = 2000;
const RESERVED_BYTES = 24 * MIB;
/** A body with no reservation cannot wait for room, so it may go further before it is refused. */
const MAX_BYTES = 36 * MIB;

/** A caller that holds no more than this may use the spare room, which busier callers cannot take. */
const LIGHT = { calls: 50, bytes: 2 * MIB };
const SPARE = { calls: 500, bytes: 6 * MIB };

const MAX_WAIT_MS = 3000;

const overloaded = () => unavailable('The server has more work than it can take. Try again shortly');

/** What one caller holds, and its calls that wait for room, oldest first. */
interface Account {
  caller: string;
  calls: number;
  bytes: number;
  waiting: Set<{ share: Share; bytes: number; admit: () => void }>;
}

/** One call's part of the budget. */
export interface Share {
  readonly account: Account;
  bytes: number;
}

/** Bounds the calls and bytes that an api has in hand, and shares them between callers. Past a bound, it throws a 503. */
export class BodyBudget {
  #calls = 0;
  #bytes = 0;
  readonly #accounts = new Map<string, Account>();
  readonly #waiting = new Set<Account>();

  get hasWaiters(): boolean {
    return this.#waiting.size > 0;
  }

  open(caller: string): Share {
    const account = this.#accounts.get(caller) ?? { caller, calls: 0, bytes: 0, waiting: new Set() };
    if (this.#calls >= MAX_CALLS + (account.calls < LIGHT.calls ? SPARE.calls : 0)) throw overloaded();
    this.#accounts.set(caller, account);
    this.#calls++;
    account.calls++;
    return { account, bytes: 0 };
  }

  /** Waits a moment for room for a body whose size is declared. */
  reserve(share: Share, bytes: number): Promise<void> {
    const { account } = share;
    return new Promise((resolve, reject) => {
      const leave = () => {
        clearTimeout(timer);
        account.waiting.delete(waiter);
        if (account.waiting.size === 0) this.#waiting.delete(account);
      };
      const timer = setTimeout(() => {
        leave();
        reject(overloaded());
        this.#admitWaiting();
      }, MAX_WAIT_MS);
      const admit = () => {
        leave();
        resolve();
      };
      const waiter = { share, bytes, admit };
      account.waiting.add(waiter);
      this.#waiting.add(account);
      this.#admitWaiting();
    });
  }

  /** Counts bytes that arrive without a reservation. Gives the error to refuse them with, if there is no room. */
  grow(share: Share, bytes: number): Error | undefined {
    if (bytes <= share.bytes) return undefined;
    const more = bytes - share.bytes;
    if (this.#bytes + more > MAX_BYTES && !this.#fitsSpare(share.account, more)) return overloaded();
    this.#resize(share, bytes);
    return undefined;
  }

  /** Gives back all of a reservation but `bytes`. */
  shrink(share: Share, bytes: number): void {
    if (bytes >= share.bytes) return;
    this.#resize(share, bytes);
    this.#admitWaiting();
  }

  close(share: Share): void {
    this.#calls--;
    if (--share.account.calls === 0) this.#accounts.delete(share.account.caller);
    this.#resize(share, 0);
    this.#admitWaiting();
  }

  #resize(share: Share, bytes: number): void {
    this.#bytes += bytes - share.bytes;
    share.account.bytes += bytes - share.bytes;
    share.bytes = bytes;
  }

  #fitsSpare(account: Account, bytes: number): boolean {
    return account.bytes + bytes <= LIGHT.bytes && this.#bytes + bytes <= MAX_BYTES + SPARE.bytes;
  }

  #admitWaiting(): void {
    while (this.hasWaiters && this.#admitOne());
  }

  /** The caller that holds least goes first. Only light calls may pass it, so that a large body gets its turn. */
  #admitOne(): boolean {
    for (const [place, account] of [...this.#waiting].sort((a, b) => a.bytes - b.bytes).entries()) {
      const { share, bytes, admit } = account.waiting.values().next().value!;
      if ((place === 0 && this.#bytes + bytes <= RESERVED_BYTES) || this.#fitsSpare(account, bytes)) {
        this.#resize(share, bytes);
        admit();
        return true;
      }
    }
    return false;
  }
}
