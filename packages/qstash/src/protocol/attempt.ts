// What an attempt carries, and what its response means.
import { hash, randomUUID } from 'node:crypto';
import type { Claim } from '@sendwell/core/delivery/claim';
import { judgeStatus, retryReason, type Verdict } from '@sendwell/core/delivery/retry';
import { signJwt } from '@sendwell/core/jwt';
import { SECOND } from '@sendwell/core/time';
import { type MessageDetails, publishedUrl } from './deliveries.ts';

const SIGNATURE_SECONDS = 300;
const NON_RETRYABLE_STATUS = 489;

export function signMessage(key: string, url: string, body: Uint8Array, now: number): string {
  const iat = Math.floor(now / SECOND);
  // QStash pads the hash, and some verifiers compare it as it stands.
  const digest = `${hash('sha256', body, 'base64url')}=`;
  const claims = {
    iss: 'Upstash',
    sub: url,
    iat,
    nbf: 0,
    exp: iat + SIGNATURE_SECONDS,
    jti: randomUUID(),
    body: digest,
  };
  return signJwt(claims, Buffer.from(key));
}

/**
 * The URL to send a message to. Its path and query stay as published, where the URL parser would respell them (`'` as
 * `%27`, for one), unless they hold characters that cannot stand in a request line.
 */
export function sentUrl(claim: Pick<Claim, 'url' | 'details'>): string {
  const published = publishedUrl(claim);
  if (published === claim.url && !published.includes('#')) return published;
  const { origin, pathname, search } = new URL(claim.url);
  const target = /^https?:\/\/[^/\\?#]+(\/[!"$-~]*)(?:#|$)/i.exec(published)?.[1];
  return origin + (target ?? pathname + search);
}

/** The signature names the URL that arrives. A bare origin stays as published, which is how its receiver knows it. */
function signedUrl(claim: Pick<Claim, 'url' | 'details'>): string {
  const published = publishedUrl(claim);
  return `${published}/` === claim.url ? published : sentUrl(claim);
}

export function attemptHeaders(
  claim: Pick<Claim, 'id' | 'url' | 'details' | 'attempts_made'>,
  body: Uint8Array,
  key: string,
  now: number,
): Record<string, string> {
  const { scheduleId, topicName } = claim.details as MessageDetails;
  return {
    'upstash-signature': signMessage(key, signedUrl(claim), body, now),
    'upstash-message-id': claim.id,
    'upstash-retried': String(claim.attempts_made),
    ...(scheduleId && { 'upstash-schedule-id': scheduleId }),
    ...(topicName && { 'upstash-topic-name': topicName }),
  };
}

/** Every status but 2xx is retried, unless the destination asks for no more. */
export function judgeMessage(status: number, headers: Record<string, unknown>): Verdict {
  const verdict = judgeStatus(status, headers['retry-after'] as string | undefined);
  if (verdict.type !== 'final') return verdict;
  const asksToStop = String(headers['upstash-nonretryable-error']).toLowerCase() === 'true';
  if (status === NON_RETRYABLE_STATUS && asksToStop) return { type: 'final', reason: 'rejected-by-endpoint' };
  return { type: 'retry', reason: retryReason(status) };
}
