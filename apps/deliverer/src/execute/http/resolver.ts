import dns from 'node:dns';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { type NameRules, namesToTry, readNameRules, SYSTEM_FILES } from './name-files.ts';
import { askNameServers } from './name-servers.ts';

const FRESH_MS = 10_000;

/** As in glibc, a search domain that is refused or meets silence ends the search list, but the name itself is still tried. */
async function search(hostname: string, rules: NameRules): Promise<string[]> {
  let code = 'ENOTFOUND';
  let isListEnded = false;
  for (const name of namesToTry(hostname, rules)) {
    if (isListEnded && name !== hostname) continue;
    const { addresses, failure } = await askNameServers(name);
    if (addresses?.length) return addresses;
    if (failure) code = 'EAI_AGAIN';
    if (failure && failure !== dns.SERVFAIL && name !== hostname) isListEnded = true;
  }
  throw Object.assign(new Error(`No address was found for ${hostname}`), { code });
}

/**
 * Resolves names from the hosts file, and then through c-ares. `dns.lookup` is not used, because each of its calls holds
 * a thread and cannot be cancelled. Even on libuv's largest pool, 512 names whose DNS never answers block all the
 * others, and a single one keeps the process from exiting.
 */
export class Resolver {
  readonly #rules: LRUCache<typeof SYSTEM_FILES, NameRules>;
  readonly #answers: LRUCache<string, string[]>;

  constructor(files = SYSTEM_FILES) {
    this.#rules = new LRUCache({ max: 1, ttl: FRESH_MS, fetchMethod: readNameRules });
    this.#answers = new LRUCache({
      max: 10_000,
      ttl: FRESH_MS,
      ignoreFetchAbort: true,
      fetchMethod: async (hostname) => {
        const rules = await this.#rules.forceFetch(files);
        const name = hostname.replace(/\.$/, '');
        // RFC 6761 reserves these names for loopback.
        const loopback = /(^|\.)localhost$/.test(name) ? ['127.0.0.1', '::1'] : undefined;
        return rules.hosts.get(name) ?? loopback ?? search(hostname, rules);
      },
    });
  }

  /** At least one address. Callers that ask for a name at the same time share one look-up. */
  async resolve(host: string): Promise<string[]> {
    return isIP(host) ? [host] : this.#answers.forceFetch(host);
  }
}
