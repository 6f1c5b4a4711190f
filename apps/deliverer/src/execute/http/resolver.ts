import dns from 'node:dns';
import { closeSync, openSync } from 'node:fs';
import { isIP } from 'node:net';
import { devNull } from 'node:os';
import { LRUCache } from 'lru-cache';
import type { SystemError } from './failures.ts';
import { type NameRules, namesToTry, readNameRules, SYSTEM_FILES } from './name-files.ts';

const FRESH_MS = 10_000;
const QUERY_OPTIONS = { timeout: 2000, tries: 3 };
/**
 * Some servers never answer for one address family, so its answer is awaited only this long after the other's.
 * IPv4 gets longer, because many hosts cannot use IPv6 addresses at all.
 */
const WAIT_FOR_IPV6_MS = 200;
const WAIT_FOR_IPV4_MS = 2000;

const NO_SUCH_NAME = new Set<string | undefined>([dns.NOTFOUND, dns.NODATA, dns.BADNAME]);

/** The addresses of exactly this name, IPv4 first. There are none if DNS says that it has none. */
async function query(name: string): Promise<string[]> {
  // A shared channel would adapt its timeouts to other names' answers, and could not be cancelled for one name.
  const channel = new dns.promises.Resolver(QUERY_OPTIONS);
  let timer: NodeJS.Timeout | undefined;
  const thenWait = (ms: number) => (addresses: string[]) => {
    if (addresses.length > 0) timer ??= setTimeout(() => channel.cancel(), ms);
    return addresses;
  };
  const answers = await Promise.allSettled([
    channel.resolve4(name).then(thenWait(WAIT_FOR_IPV6_MS)),
    channel.resolve6(name).then(thenWait(WAIT_FOR_IPV4_MS)),
  ]);
  clearTimeout(timer);
  const addresses = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  const errors = answers.flatMap((answer) => (answer.status === 'rejected' ? (answer.reason as SystemError) : []));
  const failure = errors.find((error) => !NO_SUCH_NAME.has(error.code));
  if (addresses.length === 0 && failure) throw failure;
  return addresses;
}

async function search(hostname: string, rules: NameRules): Promise<string[]> {
  let code = 'ENOTFOUND';
  for (const name of namesToTry(hostname, rules)) {
    try {
      const addresses = await query(name);
      if (addresses.length > 0) return addresses;
    } catch (error) {
      // c-ares reports a socket that it could not open as a refusal by the server. This throws the real cause.
      closeSync(openSync(devNull, 'r'));
      code = 'EAI_AGAIN';
      if ((error as SystemError).code !== dns.SERVFAIL) break;
    }
  }
  throw Object.assign(new Error(`No address was found for ${hostname}`), { code });
}

/**
 * Resolves names from the hosts file, and then through c-ares. `dns.lookup` is not used, because it runs on a few
 * shared threads, and a handful of names whose DNS never answers would block all the others.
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
