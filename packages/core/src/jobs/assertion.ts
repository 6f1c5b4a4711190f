import { hash } from 'node:crypto';
import { signJwt } from '../jwt.ts';
import type { Authority } from './schemas.ts';

const LIFETIME_SECONDS = 60;

export interface AssertionClaims {
  /** The acting user. */
  sub: string;
  /** The operation. */
  aud: string;
  job_id: string;
  attempt: number;
  original_request_id: string;
  authority: Authority;
  method: string;
  /** The request target as sent, with the base URL's path and the query. */
  path: string;
  /** In lower-case hex; that of no bytes when there is no body. */
  body_sha256: string;
  iat: number;
  exp: number;
}

export type AssertedCall = Omit<AssertionClaims, 'body_sha256' | 'iat' | 'exp'>;

export function signAssertion(call: AssertedCall, body: Uint8Array, key: Uint8Array, now: number): string {
  const iat = Math.floor(now / 1000);
  const body_sha256 = hash('sha256', body, 'hex');
  const claims: AssertionClaims = { ...call, body_sha256, iat, exp: iat + LIFETIME_SECONDS };
  return signJwt(claims, key);
}
