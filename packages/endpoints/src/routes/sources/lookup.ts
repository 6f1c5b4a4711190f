import { setTimeout as sleep } from 'node:timers/promises';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Store } from '@sendwell/store/db/store';
import { LRUCache } from 'lru-cache';
import { hashToken, openSource, type SourceCredentials } from '../../rules/sources/model.ts';
import { findByTokens } from '../../store/sources/find.ts';

/** A change to a source reaches every api within this time. */
const TRUST_MS = 2000;
const TOKENS_PER_READ = 2000;
/** After a read that had an unknown token, the next one waits. So guesses share a few reads a second, however many there are. */
const REST_MS = 50;

export interface OpenSource extends SourceCredentials {
  id: string;
  project_id: string;
}

/** Gives a function that finds the source whose URL has a token. */
export function sourceLookup({ db, keyring }: Store) {
  let rest: Promise<void> | undefined;
  const reads = new Batcher<string, OpenSource | undefined>({
    weigh: () => 1 / TOKENS_PER_READ,
    async flush(hashes) {
      await rest;
      const rows = new Map((await findByTokens(db, hashes)).map((row) => [row.token_hash, row]));
      rest = rows.size < hashes.length ? sleep(REST_MS) : undefined;
      return hashes
        .map((each) => rows.get(each))
        .map((row) => row && { id: row.id, project_id: row.project_id, ...openSource(keyring, row) });
    },
  });
  // Guesses stay out of the cache, from which they would push the real ones.
  const known = new LRUCache<string, OpenSource>({ max: 10_000, ttl: TRUST_MS, ttlResolution: 100 });
  return {
    async find(token: string): Promise<OpenSource | undefined> {
      const cached = known.get(token);
      if (cached) return cached;
      const source = await reads.add(hashToken(token));
      if (source) known.set(token, source);
      return source;
    },
    /** Makes a change count at once in this process. */
    forget: (token: string) => void known.delete(token),
  };
}

export type SourceLookup = ReturnType<typeof sourceLookup>;
