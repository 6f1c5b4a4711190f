// A header's value is stored and sent as a byte string: each character stands for one byte, as in Node's HTTP modules.
// Values that reached us as headers are in that form already. Values given as text, in JSON, pass through `headerBytes`.
import { isUtf8 } from 'node:buffer';
import { KB } from '../bytes.ts';

const MAX_HEADERS = 100;
const MAX_HEADER_BYTES = 32 * KB;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const FIELD_VALUE = /^[\t -~\x80-\ud7ff\ue000-\u{10ffff}]*$/u;

const CONNECTION_HEADERS = new Set([
  'connection',
  'content-length',
  'expect',
  'host',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

const OWN_HEADER = /^(sendwell-|webhook-(id|timestamp|signature)$)/;

export const headerValueProblem = (value: string) =>
  FIELD_VALUE.test(value)
    ? undefined
    : 'A header value must not hold line breaks, control characters or half of a surrogate pair';

/** Text as the bytes of its UTF-8 form. */
export const headerBytes = (text: string) =>
  Buffer.byteLength(text) === text.length ? text : Buffer.from(text).toString('latin1');

export const encodeHeaders = (headers: Record<string, string>) =>
  Object.fromEntries(Object.entries(headers).map(([name, text]) => [name, headerBytes(text)]));

/** A stored value for people to read. Bytes that are not UTF-8 are Latin-1, which is what `fetch` sends. */
export function headerText(value: string): string {
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
}

/** The names of a call's headers as the caller spelled them, by their lower-case form. */
export function spellingsOf(rawHeaders: string[]): Map<string, string> {
  const names = rawHeaders.filter((_, index) => index % 2 === 0);
  return new Map(names.map((name) => [name.toLowerCase(), name]));
}

function nameProblem(name: string): string | undefined {
  if (!TOKEN.test(name) || name === '__proto__') return 'Not a valid header name';
  if (CONNECTION_HEADERS.has(name)) return 'This header belongs to the connection, and cannot be set';
  return OWN_HEADER.test(name) ? 'Sendwell sets this header itself' : undefined;
}

/** What is wrong with headers meant for a destination: by name, or under undefined for the whole set. */
export function* headerProblems(
  headers: Record<string, string>,
  sizeOf = (value: string) => value.length,
): Generator<[name: string | undefined, problem: string]> {
  const entries = Object.entries(headers);
  if (entries.length > MAX_HEADERS) return yield [undefined, `At most ${MAX_HEADERS} headers`];
  const bytes = entries.reduce((sum, [name, value]) => sum + name.length + sizeOf(value), 0);
  if (bytes > MAX_HEADER_BYTES) return yield [undefined, 'At most 32 KB of headers'];
  const seen = new Set<string>();
  for (const [name, value] of entries) {
    const lowerName = name.toLowerCase();
    const repeat = seen.has(lowerName) ? 'Given twice, in different letter case' : undefined;
    const problem = nameProblem(lowerName) ?? headerValueProblem(value) ?? repeat;
    if (problem) yield [name, problem];
    seen.add(lowerName);
  }
}

/** Credentials, what proxies add or obey, and what describes only the way from the caller to us. */
const OF_THE_WAY_IN =
  /^(cookie2?|authorization|forwarded|via|x-real-ip|(x|true)-client-ip|cdn-loop|(content|accept)-encoding|(x-forwarded|x-original|x-rewrite|x-http-method|x-method|x-middleware|x-envoy|cf)(-.*)?)$/;

/** Whether a header of a third party's call, by its lower-case name, may be passed on to a destination. */
export const isForwardable = (name: string) => !nameProblem(name) && !OF_THE_WAY_IN.test(name);

/** The entry with this lower-case name, in whatever case it was given. */
export const findHeader = (headers: Record<string, string>, name: string) =>
  Object.entries(headers).find(([given]) => given.toLowerCase() === name);

/** Overrides replace stored headers of the same name, in any letter case. */
export function mergeHeaders(
  stored: Record<string, string>,
  overrides: Record<string, string>,
): Record<string, string> {
  const replaced = new Set(Object.keys(overrides).map((name) => name.toLowerCase()));
  return {
    ...Object.fromEntries(Object.entries(stored).filter(([name]) => !replaced.has(name.toLowerCase()))),
    ...overrides,
  };
}
