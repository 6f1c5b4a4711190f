import { hash } from 'node:crypto';
import { KB } from '@sendwell/core/bytes';
import { sameSecret } from '@sendwell/core/signing';
import { SECOND } from '@sendwell/core/time';
import { asPattern } from '../pattern.ts';
import type { IncomingCall } from '../sources/model.ts';
import { describe, nameIn, type Scheme } from './scheme.ts';
import { isForm, signatureOf, TWILIO_HASH } from './sign.ts';

/** As in the libraries of Stripe, Slack and Standard Webhooks. */
const TOLERANCE_SECONDS = 300;
/** These bound the work that a forgery can cause. A provider sends a signature for each of its secrets. */
const MAX_SIGNATURES = 10;
const MAX_PARSED_BYTES = 256 * KB;

const VALUES: Record<string, string> = { timestamp: '(\\d{1,12})', signature: '([\\w+/=-]+)' };

/**
 * The values that a header has for a placeholder. Each is known by the label before it in the template, such as `v1=`,
 * so a header may hold them in any order, and a signature for each of two secrets.
 */
function valuesIn(header: string, template: string, name: 'timestamp' | 'signature'): string[] {
  const before = template.slice(0, template.indexOf(`{${name}}`));
  const label = before.replace(/^.*\}/, '').replace(/^[,; ]+/, '');
  const start = label && before.includes('}') && !/^\w/.test(label) ? '' : '(?:^|[,; ])';
  const pattern = new RegExp(start + asPattern(label) + VALUES[name], 'g');
  return [...header.matchAll(pattern)].slice(0, MAX_SIGNATURES).map(([, value]) => value!);
}

/** Twilio signs some calls with the port in the URL and some without. */
function urlsSigned(scheme: Scheme, url: string): string[] {
  if (scheme !== 'twilio') return [url];
  const [, origin, rest] = /^(\w+:\/\/[^/]+)(.*)$/s.exec(url)!;
  const bare = origin!.replace(/:\d+$/, '');
  return [url, bare === origin ? `${origin}:${origin.startsWith('https') ? 443 : 80}${rest}` : bare + rest];
}

/** Why a call is not signed with one of these secrets, if it is not. `readId` is called only if the id is signed. */
export function signatureProblem(
  scheme: Scheme,
  secrets: string[],
  call: IncomingCall,
  now: number,
  readId: () => string | undefined,
): string | undefined {
  const {
    header,
    value = '{signature}',
    signed = '',
    timestamp_header,
    id_header,
    encoding = 'hex',
  } = describe(scheme);
  const { body, headers } = call;
  const read = (name: string) => headers[nameIn(scheme, headers, name)] ?? '';
  const given = read(header);
  if (!given) return `It has no ${header} header`;
  const signatures = scheme === 'gitlab' ? [given] : valuesIn(given, value, 'signature');
  if (signatures.length === 0) return `Its ${header} header is not of the form ${value}`;

  const timestamp = value.includes('{timestamp}')
    ? (valuesIn(given, value, 'timestamp')[0] ?? '')
    : read(timestamp_header ?? '');
  const form = isForm(headers['content-type']);
  const signsFields = scheme === 'twilio' ? form : signed.includes('{id}') && !(id_header && read(id_header));
  if (signsFields && body.length > MAX_PARSED_BYTES)
    return 'Its signature covers fields of its body, which may then hold at most 256 KB';
  if (scheme === 'twilio' && !form && body.length > 0) {
    if (new URLSearchParams(call.query).get(TWILIO_HASH) !== hash('sha256', body))
      return `Its ${TWILIO_HASH} is not the hash of its body`;
  }
  const message = { body, isForm: form, timestamp, id: signed.includes('{id}') ? (readId() ?? '') : '' };
  const expected = secrets.flatMap((secret) =>
    urlsSigned(scheme, call.url).map((url) => signatureOf(scheme, secret, { ...message, url })),
  );
  const isHex = encoding === 'hex' && scheme !== 'gitlab';
  if (!signatures.some((one) => expected.some((other) => sameSecret(isHex ? one.toLowerCase() : one, other))))
    return `Its signature does not match the secret${scheme === 'twilio' ? ' and the URL' : ''}`;
  const isFresh = Math.abs(now / SECOND - Number(timestamp)) <= TOLERANCE_SECONDS;
  return !signed.includes('{timestamp}') || isFresh ? undefined : 'Its timestamp is more than 5 minutes from now';
}
