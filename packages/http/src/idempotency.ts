import { createHash, hash } from 'node:crypto';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { type Answered, answerOnce, type ApiResponse, type Idempotency } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import type { Request } from 'express';
import type { ApiContext } from './context.ts';

/** A tenant's keys are apart from the operator's and from other tenants'. */
export function idempotencyOf(req: Request, owner: string, body: Buffer, tenant?: string): Idempotency | undefined {
  const key = req.headers['idempotency-key'];
  if (!key) return undefined;
  const options = Object.entries(req.headers)
    .filter(([name]) => name.startsWith('sendwell-'))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const input = createHash('sha256')
    .update(JSON.stringify([req.method, req.originalUrl, options]))
    .update(body);
  // No header can hold a line feed.
  const name = tenant === undefined ? String(key) : `${String(key)}\n${tenant}`;
  return { owner, key_hash: hash('sha256', name, 'base64url'), fingerprint: input.digest('base64url') };
}

export interface Done extends Answered {
  wakeups?: Wakeups;
}

/** Runs `work` in a transaction that also keeps its answer under the idempotency key. A repeat gets that answer. */
export async function commitOnce(
  { store, wakeups }: ApiContext,
  idempotency: Idempotency | undefined,
  work: (sql: Sql) => Promise<Done>,
): Promise<ApiResponse> {
  const done: Done = await store.db.transaction((sql) => answerOnce(sql, store.keyring, idempotency, () => work(sql)));
  if (done.wakeups) wakeups.publish(done.wakeups);
  return done.response;
}
