import { createHash } from 'node:crypto';
import type { AssertionClaims } from '@sendwell/core/jobs/assertion';
import type { Authority } from '../types/jobs.ts';
import { type Incoming, readBody, requiredHeader, VerificationError, type VerifiedBody } from './incoming.ts';
import { keysOf, type VerifyOptions } from './secrets.ts';

export interface VerifyJobOptions extends VerifyOptions {
  /** Refuses an assertion that was made for another operation. */
  operationId?: string;
  /** The start of the path, such as `/api`, if a proxy removes it before the request gets here. */
  strippedPrefix?: string;
}

export interface VerifiedJob extends VerifiedBody {
  /** Give it as `parent_job_id` to enqueue a child. */
  jobId: string;
  operationId: string;
  /** The user to act for. */
  userId: string;
  attempt: number;
  originalRequestId: string;
  authority: Authority;
}

async function verifyToken(token: string, keys: Uint8Array[], clockTolerance: number): Promise<AssertionClaims> {
  // On demand, so that a program that only sends never loads it.
  const { jwtVerify } = await import('jose/jwt/verify');
  const rules = { algorithms: ['HS256'], requiredClaims: ['exp', 'sub', 'job_id'], clockTolerance };
  for (const key of keys) {
    try {
      return (await jwtVerify<AssertionClaims>(token, key, rules)).payload;
    } catch (error) {
      // Claims are checked only once the signature has matched.
      if ((error as { code?: string }).code === 'ERR_JWT_EXPIRED') {
        throw new VerificationError('expired', 'Sendwell-Assertion has expired');
      }
    }
  }
  throw new VerificationError('bad_signature', 'Sendwell-Assertion matches none of the assertion secrets');
}

/**
 * Checks that a job's assertion is genuine, fresh, and made for this very method, path and body.
 * Takes the `assertion` secrets, not the webhook ones. Rejects with a `VerificationError`.
 */
export async function verifyJob(incoming: Incoming, options: VerifyJobOptions): Promise<VerifiedJob> {
  const { secrets, toleranceSeconds = 5, operationId, strippedPrefix = '' } = options;
  const keys = keysOf(secrets);
  const { method, url } = incoming;
  if (!method || !url) throw new TypeError("Verifying a job needs the request's method and url");
  const claims = await verifyToken(requiredHeader(incoming, 'sendwell-assertion'), keys, toleranceSeconds);

  const expect = (what: string, asserted: string, actual: string) => {
    if (asserted !== actual) throw new VerificationError('wrong_call', `Sendwell-Assertion is for another ${what}`);
  };
  expect('operation', claims.aud, operationId ?? claims.aud);
  expect('method', claims.method, method.toUpperCase());
  expect('path', claims.path, strippedPrefix.replace(/\/$/, '') + url.replace(/^https?:\/\/[^/]*/i, ''));
  const read = await readBody(incoming);
  expect('body', claims.body_sha256, createHash('sha256').update(read.body).digest('hex'));
  return {
    ...read,
    jobId: claims.job_id,
    operationId: claims.aud,
    userId: claims.sub,
    attempt: claims.attempt,
    originalRequestId: claims.original_request_id,
    authority: claims.authority,
  };
}
