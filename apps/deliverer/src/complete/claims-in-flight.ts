import { newId } from '@sendwell/core/ids';
import type { Claimant } from '@sendwell/store/engine/claim-sql';

const MAX_TOKEN = 2 ** 31 - 1;

/**
 * Knows which claims this deliverer is working on. A claim can commit while its result is lost on the way back, and
 * only this knowledge tells such a row from one that is being sent.
 */
export class ClaimsInFlight {
  readonly delivererId = newId('dlv', 0);
  /** Results that Postgres has so far refused to take. Nothing is claimed while there are any. */
  unwritten = 0;
  /** Set when a statement that claims has failed, since it may have committed all the same. */
  mayHaveLostClaims = false;
  #isStopping = false;
  #lastToken = 0;
  readonly #byToken = new Map<number, Promise<unknown>>();

  get isStopping(): boolean {
    return this.#isStopping;
  }

  get mayClaim(): boolean {
    return !this.#isStopping && this.unwritten === 0;
  }

  get tokens(): number[] {
    return [...this.#byToken.keys()];
  }

  /** `work` claims under a new token, and ends only when the results of all that it claimed are written. */
  async withToken<Result>(work: (claimant: Claimant) => Promise<Result>): Promise<Result> {
    // By the time a token comes round again, its claims have long been written or rescued.
    const token = (this.#lastToken = (this.#lastToken % MAX_TOKEN) + 1);
    const working = work({ deliverer: this.delivererId, token });
    this.#byToken.set(token, working);
    try {
      return await working;
    } finally {
      this.#byToken.delete(token);
    }
  }

  stopClaiming(): void {
    this.#isStopping = true;
  }

  async emptied(): Promise<void> {
    while (this.#byToken.size > 0) await Promise.allSettled(this.#byToken.values());
  }
}
