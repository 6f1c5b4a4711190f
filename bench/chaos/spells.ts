import type { Entry } from './ledger.ts';

/**
 * The trouble of a server, which comes and goes. A spell begins with a call, so each is met. The next one waits until the
 * work that this one held up has arrived, so no backlog grows with the length of the run.
 */
export class Spells {
  count = 0;
  #endsAt = -Infinity;
  #areOver = false;
  readonly #ms: number;

  constructor(ms: number) {
    this.#ms = ms;
  }

  /** Whether a call at this time meets trouble. `owed` is the server's undelivered work, oldest first. */
  strike(owed: Iterable<Entry>, now = Date.now()): boolean {
    if (this.#areOver) return false;
    const [oldest] = owed;
    if (now >= this.#endsAt + this.#ms && (oldest?.openedAt ?? now) > this.#endsAt) {
      this.count++;
      this.#endsAt = now + this.#ms;
    }
    return now < this.#endsAt;
  }

  end(): void {
    this.#areOver = true;
  }
}
