import { newId } from '@sendwell/core/ids';
import type { Claimant } from '@sendwell/store/engine/claim-sql';

/**
 * Knows which claims are in this deliverer's hands. A claim can commit while its answer is lost on the way, and only
 * this knowledge tells such a row from one that is being sent.
 */
export class Custody {
  readonly id = newId('dlv', 0);
  /** Results that Postgres has so far refused to take. */
  unrecorded = 0;
  #stopping = false;
  #lastToken = 0;
  readonly #inHand = new Map<number, Promise<unknown>>();

  get mayClaim(): boolean {
    return !this.#stopping && this.unrecorded === 0;
  }

  get tokensInHand(): number[] {
    return [...this.#inHand.keys()];
  }

  /** `work` claims under a new token, and ends only when all that it claimed is recorded. */
  async withToken<Result>(work: (claimant: Claimant) => Promise<Result>): Promise<Result> {
    const token = ++this.#lastToken;
    const working = work({ deliverer: this.id, token });
    this.#inHand.set(token, working);
    try {
      return await working;
    } finally {
      this.#inHand.delete(token);
    }
  }

  stopClaiming(): void {
    this.#stopping = true;
  }

  async emptied(): Promise<void> {
    while (this.#inHand.size > 0) await Promise.allSettled(this.#inHand.values());
  }
}
