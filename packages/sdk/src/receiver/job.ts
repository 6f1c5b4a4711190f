import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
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

/** The token is always checked as HS256, whatever its header says, and is read only once its signature has matched. */
function verifyToken(token: string, keys: Uint8Array[], toleranceSeconds: number): AssertionClaims {
  const signed = token.split('.', 2).join('.');
  const given = Buffer.from(token);
  const isSignedWith = (key: Uint8Array) => {
    const expected = Buffer.from(`${signed}.${createHmac('sha256', key).update(signed).digest('base64url')}`);
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  if (!keys.some(isSignedWith)) {
    throw new VerificationError('bad_signature', 'Sendwell-Assertion matches none of the assertion secrets');
  }
  const claims = JSON.parse(Buffer.from(signed.split('.')[1]!, 'base64url').toString()) as AssertionClaims;
  if (!(Date.now() / 1000 < claims.exp + toleranceSeconds)) {
    throw new VerificationError('expired', 'Sendwell-Assertion has expired');
  }
  return claims;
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
  const claims = verifyToken(requiredHeader(incoming, 'sendwell-assertion'), keys, toleranceSeconds);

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
