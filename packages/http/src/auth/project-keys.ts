import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';
import { iso, SECOND } from '@sendwell/core/time';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Store } from '@sendwell/store/db/store';
import { findLiveKeyById, findLiveKeys, type LiveKeyRow, noteKeyUse } from '@sendwell/store/projects/api-keys';
import { toProject } from '@sendwell/store/projects/projects';
import { LRUCache } from 'lru-cache';
import { bearerToken } from './bearer.ts';
import type { Caller } from './caller.ts';

/** Counted from before the read, so that a revoked key stops within the promised 5 seconds. */
const TRUST_MS = 2000;
const KEYS_PER_READ = 500;
/** With `TRUST_MS`, this keeps `last_used_at` less than a minute behind. */
const NOTE_USE_EVERY_MS = 55 * SECOND;

/** Finds the project and the scopes of a caller's API key. */
export class ProjectKeys {
  readonly #store: Store;
  readonly #retentionDays: number;
  readonly #callers = new LRUCache<string, Promise<Caller>>({ max: 10_000, ttl: TRUST_MS, ttlResolution: 100 });
  readonly #reads = new Batcher<string, LiveKeyRow | undefined>({
    weigh: () => 1 / KEYS_PER_READ,
    flush: (keys) => findLiveKeys(this.#store.db, keys),
  });
  readonly #uses = new Batcher<string, unknown>({
    weigh: () => 1 / KEYS_PER_READ,
    flush: (ids) => noteKeyUse(this.#store.db, ids, this.#store.clock.now()),
  });

  constructor(store: Store, retentionDays: number) {
    this.#store = store;
    this.#retentionDays = retentionDays;
  }

  authenticate(req: IncomingMessage, key = bearerToken(req)): Promise<Caller> {
    if (!key) return Promise.reject(new ApiError('unauthorized', 'Send an API key as "Authorization: Bearer <key>"'));
    let caller = this.#callers.get(key);
    if (!caller) {
      caller = this.#read(key);
      this.#callers.set(key, caller);
      caller.catch(() => this.#callers.delete(key));
    }
    return caller;
  }

  /** For a console login, which holds a key's id. Nothing is cached, so a revoked key is refused at once. */
  async findById(id: string): Promise<Caller | undefined> {
    const row = await findLiveKeyById(this.#store.db, id);
    return row && this.#lifeOf(row) > 0 ? this.#admit(row) : undefined;
  }

  /** Makes a change to a key or a plan count at once in this process. */
  forget(): void {
    this.#callers.clear();
  }

  async #read(key: string): Promise<Caller> {
    const row = await this.#reads.add(key);
    if (!row) throw new ApiError('unauthorized', 'This API key is unknown or revoked');
    const life = this.#lifeOf(row);
    if (life <= 0) throw new ApiError('unauthorized', `This API key expired at ${iso(row.expires_at!)}`);
    // Near its end, a key is read at each call.
    if (life <= 2 * TRUST_MS) this.#callers.delete(key);
    return this.#admit(row);
  }

  #lifeOf({ expires_at }: LiveKeyRow): number {
    return (expires_at?.getTime() ?? Infinity) - this.#store.clock.now();
  }

  #admit(row: LiveKeyRow): Caller {
    // No call waits or fails for this write. If it is lost, the next read of the key makes it again.
    if (this.#store.clock.now() - (row.last_used_at?.getTime() ?? 0) > NOTE_USE_EVERY_MS)
      this.#uses.add(row.key_id).catch(() => {});
    return {
      project: toProject(row, this.#retentionDays),
      actor: { type: 'key', id: row.key_id, name: row.key_name },
      scopes: row.scopes,
    };
  }
}
