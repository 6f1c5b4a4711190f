import { createHmac, hash } from 'node:crypto';
import { headerBytes } from '@sendwell/core/delivery/headers';
import { describe, type Scheme } from './scheme.ts';

/** All that a scheme may sign. */
export interface Message {
  url: string;
  body: Buffer;
  /** Whether the body is a form. */
  isForm: boolean;
  id: string;
  /** Unix seconds. */
  timestamp: string;
}

export const isForm = (contentType: string | null | undefined) =>
  /^application\/x-www-form-urlencoded/i.test(contentType ?? '');

const compare = (a: string, b: string) => (a < b ? -1 : Number(a > b));

/** The URL, and then a form's names and values in order. A value that a name has twice counts once. */
function signedByTwilio({ url, body, isForm }: Message): string[] {
  const fields = isForm ? [...new URLSearchParams(body.toString())] : [];
  fields.sort((a, b) => compare(a[0], b[0]) || compare(a[1], b[1]));
  const isRepeat = ([name, value]: string[], index: number) =>
    name === fields[index - 1]?.[0] && value === fields[index - 1]?.[1];
  return [url, ...fields.filter((each, index) => !isRepeat(each, index)).flat()];
}

/** Twilio signs any other body through a hash in the URL. */
export const TWILIO_HASH = 'bodySHA256';

const fill = (template: string, values: Record<string, string | Buffer>) =>
  template.split(/\{(\w+)\}/).map((part, index) => (index % 2 ? values[part]! : part));

export function keyOf(scheme: Scheme, secret: string): string | Buffer {
  const { secret_encoding = 'text' } = describe(scheme);
  return secret_encoding === 'text' ? secret : Buffer.from(secret.replace(/^whsec_/, ''), secret_encoding);
}

/** The value of `{signature}`. */
export function signatureOf(scheme: Scheme, secret: string, message: Message): string {
  if (scheme === 'gitlab') return headerBytes(secret);
  const { signed = '{body}', algorithm = 'sha256', encoding = 'hex' } = describe(scheme);
  const { id, timestamp, body } = message;
  const hmac = createHmac(algorithm, keyOf(scheme, secret));
  for (const part of scheme === 'twilio' ? signedByTwilio(message) : fill(signed, { id, timestamp, body }))
    hmac.update(part);
  return hmac.digest(encoding);
}

function urlToSign(scheme: Scheme, { url, body, isForm }: Message): string {
  if (scheme !== 'twilio' || isForm || body.length === 0 || new URL(url).searchParams.has(TWILIO_HASH)) return url;
  return `${url}${url.includes('?') ? '&' : '?'}${TWILIO_HASH}=${hash('sha256', body)}`;
}

/** The headers that sign a request, and the URL that it must then go to. */
export function sign(scheme: Scheme, secret: string, message: Message) {
  const { header, value = '{signature}', timestamp_header } = describe(scheme);
  const { timestamp } = message;
  const url = urlToSign(scheme, message);
  const signature = signatureOf(scheme, secret, { ...message, url });
  const headers = { [header]: fill(value, { timestamp, signature }).join('') };
  if (timestamp_header) headers[timestamp_header] = timestamp;
  return { url, headers };
}

/** Signs a request that Sendwell has signed already. In Sendwell's own scheme, the signature joins those that are there. */
export function countersign(
  { scheme, secret }: { scheme: Scheme; secret: string },
  { url, headers, body }: { url: string; headers: Record<string, string>; body: Buffer },
  contentType: string | null | undefined,
  id = headers['webhook-id']!,
) {
  const signed = sign(scheme, secret, {
    url,
    body,
    isForm: isForm(contentType),
    id,
    timestamp: headers['webhook-timestamp']!,
  });
  if (scheme === 'standard-webhooks') signed.headers['webhook-signature'] += ` ${headers['webhook-signature']}`;
  return signed;
}
