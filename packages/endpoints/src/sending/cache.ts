import { MIB } from '@sendwell/core/bytes';
import type { EndpointLabel } from '@sendwell/core/requests/directory';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Store } from '@sendwell/store/db/store';
import { LRUCache } from 'lru-cache';
import { labelOf } from '../rules/endpoints/label.ts';
import { type Credentials, openCredentials, type Signature } from '../rules/endpoints/model.ts';
import { openSource } from '../rules/sources/model.ts';
import { type EndpointVersion, readEndpoints } from '../store/endpoints/sending.ts';

const ENDPOINTS_PER_READ = 500;
/** About 14,000 plain endpoints. Misses are read in batches, so they cost little. */
const MAX_CACHED_BYTES = 16 * MIB;
/** Roughly what an entry takes beside its URL and its credentials. */
const ENTRY_BYTES = 1000;

export interface OpenEndpoint extends Omit<EndpointVersion, 'credentials'> {
  credentials: Credentials;
  label: EndpointLabel;
  /** How its source's provider signs. */
  source?: Signature;
}

/**
 * Gives a reader of the endpoint as of a revision or a later one, or undefined if it has been deleted. Each claim carries
 * the revision, so none is ever stale, and a change reloads only one.
 */
export function cachedEndpoints({ db, keyring }: Store) {
  const reads = new Batcher<string, EndpointVersion | undefined>({
    weigh: () => 1 / ENDPOINTS_PER_READ,
    async flush(ids) {
      const found = new Map((await readEndpoints(db, ids)).map((row) => [row.id, row]));
      return ids.map((id) => found.get(id));
    },
  });
  const cache = new LRUCache<string, OpenEndpoint, string>({
    maxSize: MAX_CACHED_BYTES,
    ignoreFetchAbort: true,
    async fetchMethod(_key, _stale, { context: id, options }) {
      const row = await reads.add(id);
      if (!row || row.status === 'deleted') return undefined;
      options.size = ENTRY_BYTES + row.url.length + row.credentials.length;
      const source = row.source_credentials && openSource(keyring, { ...row, credentials: row.source_credentials });
      return {
        ...row,
        label: labelOf(row),
        credentials: openCredentials(keyring, row),
        source:
          source && source.scheme !== 'none' ? { scheme: source.scheme, secret: source.secret.current } : undefined,
      };
    },
  });
  return (id: string, revision: number) => cache.fetch(`${id} ${revision}`, { context: id });
}
