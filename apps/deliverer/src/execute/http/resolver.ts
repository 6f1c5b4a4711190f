import dns, { type LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import type { DestinationGuard } from '@sendwell/core/guard';
import { LRUCache } from 'lru-cache';

const FRESH_MS = 10_000;
const SLOW_MS = 1000;

/** Every address of the name is one that the guard refuses. */
export class AddressRefused extends Error {
  readonly code = 'ADDRESS_REFUSED';
}

const systemLookup = (hostname: string) =>
  new Promise<LookupAddress[]>((resolve, reject) => {
    dns.lookup(hostname, { all: true }, (error, addresses) => (error ? reject(error) : resolve(addresses)));
  });

/**
 * Resolves names as the system does. Its look-ups block one of two threads, so each name is asked once at a time,
 * an answer is reused for some seconds, and names that were slow take turns on a single thread.
 */
export class Resolver {
  readonly #guard: DestinationGuard;
  readonly #slowNames = new LRUCache<string, true>({ max: 10_000 });
  #slowLine: Promise<unknown> = Promise.resolve();
  readonly #answers = new LRUCache<string, LookupAddress[]>({
    max: 10_000,
    ttl: FRESH_MS,
    ignoreFetchAbort: true,
    fetchMethod: (hostname) => {
      if (!this.#slowNames.has(hostname)) return this.#timedLookup(hostname);
      const answer = this.#slowLine.then(() => this.#timedLookup(hostname));
      this.#slowLine = answer.catch(() => {});
      return answer;
    },
  });

  constructor(guard: DestinationGuard) {
    this.#guard = guard;
  }

  /** A socket connects to what this returns and to nothing else, so a name cannot pass the guard and then move. */
  lookupFor(protocol: string): LookupFunction {
    return (hostname, options, callback) => {
      void this.#answers.fetch(hostname).then(
        (addresses = []) => {
          const problems = addresses.map(({ address }) => this.#guard.checkAddress(protocol, hostname, address));
          const allowed = addresses.filter((_, index) => !problems[index]);
          if (!allowed[0]) callback(new AddressRefused(problems[0]), []);
          else if (options.all) callback(null, allowed);
          else callback(null, allowed[0].address, allowed[0].family);
        },
        (error: Error) => callback(error, []),
      );
    };
  }

  async #timedLookup(hostname: string): Promise<LookupAddress[]> {
    const started = performance.now();
    try {
      return await systemLookup(hostname);
    } finally {
      if (performance.now() - started > SLOW_MS) this.#slowNames.set(hostname, true);
      else this.#slowNames.delete(hostname);
    }
  }
}
