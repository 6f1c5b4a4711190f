import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';
import { invalid } from './errors.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

export const MAX_URL_BYTES = 8192;

const MAX_HOST_LENGTH = 253;
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
/** The prefix for local use, 64:ff9b:1::/48, is left out: where it holds the IPv4 address is up to each network. */
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
const HOST_NAME = /^[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?$/;
const HINT = ', unless SENDWELL_ALLOW_DESTINATIONS lists it';

const within = (address: Address, range: [Address, number]) =>
  address.kind() === range[0].kind() && address.match(range);

// ipaddr.js calls unassigned IPv6 space, ::127.0.0.1 included, ordinary unicast.
const isPublic = (address: Address) =>
  address.range() === 'unicast' && (address.kind() === 'ipv4' || within(address, GLOBAL_IPV6));

/** Where a connection really ends. A NAT64 gateway passes it on to the IPv4 address in the last four bytes (RFC 6052). */
const translated = (address: Address) =>
  within(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;

const bareHost = (hostname: string) => hostname.replace(/^\[|\]$|\.$/g, '');

/** Decides where deliveries may go: public HTTPS, and whatever the operator has listed. */
export class DestinationGuard {
  readonly #names = new Set<string>();
  readonly #ranges: [Address, number][] = [];
  readonly #hint: string;
  /** Parsing and classing an address costs more than all the rest of checking a request. */
  readonly #verdicts = new LRUCache<string, { problem: string | undefined }>({
    max: 10_000,
    memoMethod: (origin) => ({ problem: this.#judgeOrigin(new URL(origin)) }),
  });

  /** Throws on an entry that is no CIDR, address or host name. `hint` is appended to each problem that listing the host would solve. */
  constructor(allowed: string[], hint = HINT) {
    this.#hint = hint;
    for (const entry of allowed.map((each) => bareHost(each.toLowerCase()))) {
      if (isIP(entry)) this.#ranges.push([ipaddr.parse(entry), isIP(entry) === 4 ? 32 : 128]);
      else if (isIP(entry.split('/')[0]!) && ipaddr.isValidCIDR(entry)) this.#ranges.push(ipaddr.parseCIDR(entry));
      else if (HOST_NAME.test(entry) && !/^[\d.]+$/.test(entry)) this.#names.add(entry);
      else throw new Error(`"${entry}" is not a CIDR, an address or a host name`);
    }
  }

  /** Why nothing may be sent to this HTTP or HTTPS origin, as far as can be told without DNS. */
  checkOrigin(origin: string): string | undefined {
    return this.#verdicts.memo(origin).problem;
  }

  /** Whether the operator has listed this very name, which is then allowed wherever it resolves. */
  listsName(hostname: string): boolean {
    return this.#names.has(bareHost(hostname));
  }

  #judgeOrigin({ protocol, hostname }: URL): string | undefined {
    const host = bareHost(hostname);
    if (this.#names.has(host)) return undefined;
    const literal = host === 'localhost' || host.endsWith('.localhost') ? '127.0.0.1' : host;
    if (isIP(literal)) return this.checkAddress(protocol, host, literal);
    return protocol === 'http:' ? `Destination URL must use HTTPS${this.#hint}` : undefined;
  }

  /** Why no connection may be made to this address of the host. */
  checkAddress(protocol: string, hostname: string, ip: string): string | undefined {
    // ipaddr.js reads the dotted form ::1.2.3.4 as a mapped address, which it is not.
    const address = /^::[\d.]+\.\d+$/.test(ip) ? ipaddr.parse('::') : ipaddr.process(ip);
    const target = translated(address);
    const isListed = this.#ranges.some((range) => within(address, range) || within(target, range));
    if (isListed || this.listsName(hostname)) return undefined;
    if (!isPublic(target))
      return `The destination is not a public address, and is refused${this.#hint.replace(',', '')}`;
    return protocol === 'http:' ? `Destination URL must use HTTPS${this.#hint}` : undefined;
  }

  /** The parsed URL, or why it is refused. */
  checkUrl(input: string): URL | string {
    if (input.length > MAX_URL_BYTES) return 'At most 8 KB';
    // The URL parser would drop or replace these without a word, and so change the destination.
    if (/[\p{Cc}\p{Surrogate}]/u.test(input.trim())) return 'Must not hold control characters';
    const url = URL.parse(input);
    if (!url) return 'Must be a full URL, such as https://example.com/hook';
    if (url.href.length > MAX_URL_BYTES) return 'At most 8 KB';
    if (url.username || url.password) return 'Must not hold credentials: send them in a header';
    if (url.port === '0') return 'Port 0 cannot be reached';
    if (url.hostname.length > MAX_HOST_LENGTH) return `The host name is longer than ${MAX_HOST_LENGTH} characters`;
    if (url.protocol !== 'https:' && url.protocol !== 'http:') return 'Destination URL must use HTTPS';
    return this.checkOrigin(url.origin) ?? url;
  }
}

/** The guard for URLs that tenants give in the portal. The operator's list does not count for them. */
export const createPortalGuard = (allowed: string[] = []) => new DestinationGuard(allowed, '');

/** The parsed URL, or a 422 under `field` if the guard refuses it. */
export function guardedUrl(guard: Pick<DestinationGuard, 'checkUrl'>, input: string, field: string): URL {
  const url = guard.checkUrl(input);
  if (typeof url === 'string') throw invalid({ [field]: [url] });
  return url;
}
