import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Sql } from '@sendwell/store/db/sql';
import { findLiveKeyById, findLiveKeys, type LiveKeyRow } from '@sendwell/store/projects/api-keys';
import { toProject } from '@sendwell/store/projects/projects';
import { LRUCache } from 'lru-cache';
import { bearerToken } from './bearer.ts';
import type { Caller } from './caller.ts';

/** Counted from before the read, so that a revoked key stops within the promised 5 seconds. */
const TRUST_MS = 2000;
const KEYS_PER_READ = 500;

/** Finds the project and the scopes of a caller's API key. */
export class ProjectKeys {
  readonly #sql: Sql;
  readonly #retentionDays: number;
  readonly #callers = new LRUCache<string, Promise<Caller>>({ max: 10_000, ttl: TRUST_MS, ttlResolution: 100 });
  readonly #reads = new Batcher<string, LiveKeyRow | undefined>({
    weigh: () => 1 / KEYS_PER_READ,
    flush: (keys) => findLiveKeys(this.#sql, keys),
  });

  constructor(sql: Sql, retentionDays: number) {
    this.#sql = sql;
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
    const row = await findLiveKeyById(this.#sql, id);
    return row && this.#callerOf(row);
  }

  /** Makes a change to a key or a plan count at once in this process. */
  forget(): void {
    this.#callers.clear();
  }

  async #read(key: string): Promise<Caller> {
    const row = await this.#reads.add(key);
    if (!row) throw new ApiError('unauthorized', 'This API key is unknown or revoked');
    return this.#callerOf(row);
  }

  #callerOf(row: LiveKeyRow): Caller {
    return {
      project: toProject(row, this.#retentionDays),
      actor: { type: 'key', id: row.key_id, name: row.key_name },
      scopes: row.scopes,
    };
  }
}
