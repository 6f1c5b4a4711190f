import { hash } from 'node:crypto';

/** The same seed gives the same draws. */
export class Random {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 up to, but not including, `limit`. */
  below(limit: number): number {
    return hash('sha256', `${this.#seed} ${this.#draws++}`, 'buffer').readUIntBE(0, 6) % limit;
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]!);
  }
}
