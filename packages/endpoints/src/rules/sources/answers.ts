// What providers want to be told. A handshake is a call that checks the URL, and is no event.
import { createHmac } from 'node:crypto';
import { KB } from '@sendwell/core/bytes';
import { sameSecret } from '@sendwell/core/signing';
import { keyOf } from '../signatures/sign.ts';
import type { Fields } from './fields.ts';
import type { IncomingCall, SourceCredentials } from './model.ts';

/** A 200. */
export interface Answer {
  headers?: Record<string, string>;
  body?: string;
}

const typed = (type: string, body: string): Answer => ({ headers: { 'Content-Type': type }, body });
const asText = (body: string) => typed('text/plain; charset=utf-8', body);
const asJson = (value: object) => typed('application/json', JSON.stringify(value));

/** The answer to a handshake that carries no signature. A text in its place says why it is refused. */
export function unsignedHandshake(
  { scheme, verify_token }: SourceCredentials,
  { method, query, body }: IncomingCall,
): Answer | string | undefined {
  if (method === 'HEAD') return {};
  if (scheme === 'meta' && method === 'GET') {
    const given = new URLSearchParams(query);
    return sameSecret(given.get('hub.verify_token') ?? '', verify_token)
      ? asText(given.get('hub.challenge') ?? '')
      : "Its hub.verify_token is not the source's verify_token";
  }
  if (scheme === 'slack' && body.length < KB && new URLSearchParams(body.toString()).get('ssl_check') === '1')
    return {};
  // Microsoft Graph signs nothing.
  const token = scheme === 'none' && body.length === 0 ? new URLSearchParams(query).get('validationToken') : null;
  return token === null ? undefined : asText(token);
}

/** For a call that has been verified. Zoom's answer signs a text of the caller's choice, so a stranger must not get it. */
export function signedHandshake(
  { scheme, secret }: SourceCredentials,
  { headers }: IncomingCall,
  field: Fields,
): Answer | undefined {
  if (scheme === 'slack' && field('type') === 'url_verification') return asJson({ challenge: field('challenge') });
  if (scheme === 'zoom' && field('event') === 'endpoint.url_validation') {
    const plainToken = field('payload.plainToken') ?? '';
    return asJson({
      plainToken,
      encryptedToken: createHmac('sha256', secret.current).update(plainToken).digest('hex'),
    });
  }
  const challenge = headers['webhook-challenge'];
  if (scheme !== 'standard-webhooks' || !challenge) return undefined;
  const key = createHmac('sha256', keyOf(scheme, secret.current)).update('wev-v1').digest();
  return {
    headers: { 'webhook-challenge-response': `v1,${createHmac('sha256', key).update(challenge).digest('base64')}` },
  };
}

/** Slack shows any body to its user, and Twilio reads one as instructions. */
export const receiptFor = ({ scheme }: SourceCredentials): Answer =>
  scheme === 'twilio' ? typed('text/xml', '<Response/>') : {};
