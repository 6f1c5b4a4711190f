import { MIB } from '@sendwell/core/bytes';
import type { EndpointLabel } from '@sendwell/core/requests/directory';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Store } from '@sendwell/store/db/store';
import { LRUCache } from 'lru-cache';
import { labelOf } from '../rules/endpoints/label.ts';
import { type Credentials, openCredentials } from '../rules/endpoints/model.ts';
import { type EndpointVersion, readEndpoints } from '../store/endpoints/sending.ts';

const ENDPOINTS_PER_READ = 500;
/** About 14,000 plain endpoints. Misses are read in batches, so they cost little. */
const MAX_CACHED_BYTES = 16 * MIB;
/** Roughly what an entry takes beside its URL and its credentials. */
const ENTRY_BYTES = 1000;

export interface OpenEndpoint extends Omit<EndpointVersion, 'credentials'> {
  credentials: Credentials;
  label: EndpointLabel;
}

interface Entry {
  revision: number;
  endpoint: Promise<OpenEndpoint | undefined>;
}

/** Endpoints are cached by their revision, which each claim carries. So none is ever stale, and a change reloads only one. */
export class EndpointCache {
  readonly #store: Store;
  readonly #entries = new LRUCache<string, Entry>({ maxSize: MAX_CACHED_BYTES });
  readonly #reads: Batcher<string, EndpointVersion | undefined>;

  constructor(store: Store) {
    this.#store = store;
    this.#reads = new Batcher({
      weigh: () => 1 / ENDPOINTS_PER_READ,
      async flush(ids) {
        const found = new Map((await readEndpoints(store.db, ids)).map((row) => [row.id, row]));
        return ids.map((id) => found.get(id));
      },
    });
  }

  /** The endpoint as of this revision or a later one. Undefined if it has been deleted. */
  get(id: string, revision: number): Promise<OpenEndpoint | undefined> {
    const cached = this.#entries.get(id);
    if (cached && cached.revision >= revision) return cached.endpoint;
    const entry: Entry = {
      revision,
      endpoint: this.#reads.add(id).then((row) => {
        if (!row || row.status === 'deleted') return undefined;
        const size = ENTRY_BYTES + row.url.length + row.credentials.length;
        // The cache takes a new size only with a new value.
        if (this.#entries.peek(id) === entry) this.#entries.set(id, { ...entry }, { size });
        return { ...row, label: labelOf(row), credentials: openCredentials(this.#store.keyring, row) };
      }),
    };
    this.#entries.set(id, entry, { size: ENTRY_BYTES });
    entry.endpoint.catch(() => this.#entries.delete(id));
    return entry.endpoint;
  }
}
