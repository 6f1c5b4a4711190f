import { setImmediate as nextTurn } from 'node:timers/promises';

interface Call<Item, Result> {
  item: Item;
  weight: number;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

export interface BatcherOptions<Item, Result> {
  /** Gives one result for each item, in order. */
  flush: (items: Item[]) => Promise<Result[]>;
  /** A batch weighs at most 1, unless it holds a single item. */
  weigh: (item: Item) => number;
  /** When more items wait than one batch holds, their owners take turns by weight. Otherwise they go in order. */
  ownerOf?: (item: Item) => string;
  /** Whether some items may have caused this error. If so, the batch is split until only they fail. */
  blamesItems?: (error: unknown) => boolean;
  /** Turns of the event loop in which items gather before each flush, by default one. Idle turns take no time. */
  gatherTurns?: number;
}

function countThatFit(calls: { weight: number }[]): number {
  let weight = 0;
  const overflow = calls.findIndex((call) => (weight += call.weight) > 1);
  return overflow === -1 ? calls.length : Math.max(1, overflow);
}

/** Orders the calls by how much of their own owner's is ahead of them. */
function inTurns<Item, Result>(calls: Call<Item, Result>[], ownerOf: (item: Item) => string): Call<Item, Result>[] {
  const weights = new Map<string, number>();
  const ranked = calls.map((call) => {
    const owner = ownerOf(call.item);
    const ahead = weights.get(owner) ?? 0;
    weights.set(owner, ahead + call.weight);
    return { call, ahead };
  });
  return ranked.sort((a, b) => a.ahead - b.ahead).map(({ call }) => call);
}

/** Calls that arrive during a flush are gathered for the next one. There is no timer, so an idle system adds no delay. */
export class Batcher<Item, Result> {
  readonly #options: BatcherOptions<Item, Result>;
  #waiting: Call<Item, Result>[] = [];
  readonly #onIdle: (() => void) | undefined;
  #flushing = false;

  constructor(options: BatcherOptions<Item, Result>, onIdle?: () => void) {
    this.#options = options;
    this.#onIdle = onIdle;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, weight: this.#options.weigh(item), resolve, reject });
      if (this.#flushing) return;
      this.#flushing = true;
      void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      for (let turns = this.#options.gatherTurns ?? 1; turns > 0; turns--) await nextTurn();
      await this.#flush(this.#takeBatch());
    }
    this.#flushing = false;
    this.#onIdle?.();
  }

  #takeBatch(): Call<Item, Result>[] {
    const { ownerOf } = this.#options;
    if (ownerOf && countThatFit(this.#waiting) < this.#waiting.length) this.#waiting = inTurns(this.#waiting, ownerOf);
    return this.#waiting.splice(0, countThatFit(this.#waiting));
  }

  async #flush(calls: Call<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#options.flush(calls.map((call) => call.item));
      calls.forEach((call, index) => call.resolve(results[index]!));
    } catch (error) {
      if (!this.#options.blamesItems?.(error)) {
        // The store itself is failing. The waiting calls fail now, so that they do not each wait for a timeout.
        for (const call of [...calls, ...this.#waiting.splice(0)]) call.reject(error);
      } else if (calls.length === 1) {
        calls[0]!.reject(error);
      } else {
        await this.#flush(calls.slice(0, calls.length >> 1));
        await this.#flush(calls.slice(calls.length >> 1));
      }
    }
  }
}

/** Gives a function that adds an item to the batcher of a name. Each exists only while it has items. */
export function namedBatchers<Item, Result>(optionsFor: (name: string) => BatcherOptions<Item, Result>) {
  const batchers = new Map<string, Batcher<Item, Result>>();
  return (name: string, item: Item): Promise<Result> => {
    if (!batchers.has(name)) batchers.set(name, new Batcher(optionsFor(name), () => batchers.delete(name)));
    return batchers.get(name)!.add(item);
  };
}
