import { randomUUID } from 'node:crypto';
import { SECOND } from '@sendwell/core/time';

/** The tokens of one OAuth2 client. */
export class TokenIssuer {
  /** How many grants had `expires_in: 0`. */
  spentGrants = 0;
  #latest = '';
  readonly #expiries = new Map<string, number>();
  readonly #lifeMs: number;
  readonly #now: () => number;

  constructor(lifeMs: number, now: () => number) {
    this.#lifeMs = lifeMs;
    this.#now = now;
  }

  grant() {
    this.#latest = randomUUID();
    this.#expiries.set(this.#latest, this.#now() + this.#lifeMs);
    return { access_token: this.#latest, expires_in: this.#lifeMs / SECOND };
  }

  /** Gives the latest token for as long as it lives, with the whole seconds that it has left. */
  repeat() {
    if (!this.accepts(this.#latest)) return this.grant();
    const expires_in = Math.floor(this.#leftMs(this.#latest) / SECOND);
    if (expires_in === 0) this.spentGrants++;
    return { access_token: this.#latest, expires_in };
  }

  accepts(token: string): boolean {
    return this.#leftMs(token) > 0;
  }

  revokeAll(): void {
    this.#expiries.clear();
  }

  #leftMs(token: string): number {
    return (this.#expiries.get(token) ?? -Infinity) - this.#now();
  }
}
