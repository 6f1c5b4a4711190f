// Node's c-ares binding asks DNS for exactly the name that it is given. The two files that the system's own resolver
// consults first are therefore read here.
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';

export const SYSTEM_FILES = { hosts: '/etc/hosts', resolvConf: '/etc/resolv.conf' };

export interface NameRules {
  hosts: Map<string, string[]>;
  searchDomains: string[];
  /** A name with fewer dots than this is tried under the search domains first. */
  ndots: number;
}

/** The words of each line, without comments. A file that is missing or closed to us has none. */
async function readLines(path: string): Promise<string[][]> {
  const text = await readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'EACCES') return '';
    throw error;
  });
  return text.split('\n').map(
    (line) =>
      line
        .replace(/[#;].*/, '')
        .toLowerCase()
        .match(/\S+/g) ?? [],
  );
}

export async function readNameRules(files: typeof SYSTEM_FILES): Promise<NameRules> {
  const rules: NameRules = { hosts: new Map(), searchDomains: [], ndots: 1 };
  for (const [address = '', ...names] of await readLines(files.hosts)) {
    for (const name of isIP(address) ? names : []) rules.hosts.set(name, [...(rules.hosts.get(name) ?? []), address]);
  }
  for (const [keyword, ...values] of await readLines(files.resolvConf)) {
    if (keyword === 'search' || keyword === 'domain') rules.searchDomains = values.filter((domain) => domain !== '.');
    if (keyword === 'options') rules.ndots = Number(/\bndots:(\d+)/.exec(values.join(' '))?.[1] ?? rules.ndots);
  }
  return rules;
}

/** The names to ask DNS for, in the order that resolv.conf(5) gives. */
export function namesToTry(hostname: string, { searchDomains, ndots }: NameRules): string[] {
  if (hostname.endsWith('.')) return [hostname];
  const searched = searchDomains.map((domain) => `${hostname}.${domain}`);
  return hostname.split('.').length > ndots ? [hostname, ...searched] : [...searched, hostname];
}
