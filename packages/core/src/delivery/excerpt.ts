import { headerText } from './headers.ts';

export const REDACTED = '[REDACTED]';

/** Shorter values hide nothing, and masking them would shred the text. */
const MIN_SECRET_LENGTH = 4;

/** The ways in which a server commonly echoes a header value, or the credential after its scheme. */
function echoesOf(value: string): Buffer[] {
  const parts = [value.trim(), /^\w+ +([^ ]+)$/.exec(value.trim())?.[1] ?? ''].filter(
    (part) => part.length >= MIN_SECRET_LENGTH,
  );
  const spellings = [...new Set([...parts, ...parts.map(headerText)])].flatMap((part) => {
    const json = JSON.stringify(part).slice(1, -1);
    const ascii = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
    return [part, json, ascii, json.replaceAll('/', '\\/'), encodeURIComponent(part)];
  });
  return [...new Set(spellings)].flatMap((spelling) => [Buffer.from(spelling), Buffer.from(spelling, 'latin1')]);
}

function maskOf(body: Buffer, length: number, secrets: string[]): Uint8Array {
  const mask = new Uint8Array(length);
  for (const echo of secrets.flatMap(echoesOf)) {
    for (let at = body.indexOf(echo); at !== -1 && at < length; at = body.indexOf(echo, at + echo.length)) {
      mask.fill(1, at, at + echo.length);
    }
    // A response that broke off may end inside an echo.
    for (
      let at = Math.max(0, body.length - echo.length + 1);
      at < length && at <= body.length - MIN_SECRET_LENGTH;
      at++
    ) {
      if (body.compare(echo, 0, body.length - at, at) === 0) mask.fill(1, at);
    }
  }
  return mask;
}

/** The first `maxBytes` of `body`, with each echo of a secret replaced. */
export function redactEchoes(body: Buffer, secrets: string[], maxBytes: number): Buffer {
  const mask = maskOf(body, Math.min(body.length, maxBytes), secrets);
  const parts: Buffer[] = [];
  for (let start = 0; start < mask.length;) {
    const next = mask.indexOf(mask[start] ? 0 : 1, start);
    const end = next === -1 ? mask.length : next;
    parts.push(mask[start] ? Buffer.from(REDACTED) : body.subarray(start, end));
    start = end;
  }
  return Buffer.concat(parts);
}

/** The start of a response as storable text. `body` should run past `maxBytes`, so that an echo across the cut is seen. */
export function excerptOf(body: Buffer, secrets: string[], maxBytes: number): string | null {
  if (body.length === 0) return null;
  const storable = redactEchoes(body, secrets, maxBytes).toString().replaceAll('\0', '\uFFFD');
  return storable.slice(0, new TextEncoder().encodeInto(storable, new Uint8Array(maxBytes)).read);
}

const MAX_LOCATION_BYTES = 2048;
const CREDENTIALS = /^([a-z]*:?\/\/)[^/?#]*@/i;
const SECRET_PARAMETER =
  /([?&#][\w.-]{0,64}(?:token|secret|key|sig|passw|credential|auth|code|session|jwt)[\w.-]{0,64}=)[^&#]+/gi;

/** The full URL that a `Location` header leads to, without credentials, echoes or parameters that are named like secrets. */
export function redirectTarget(location: string, requestUrl: string, secrets: string[]): string | null {
  const text = excerptOf(Buffer.from(location, 'latin1'), secrets, MAX_LOCATION_BYTES);
  if (text === null) return null;
  const target = URL.parse(text, requestUrl)?.href ?? text;
  return target.replace(CREDENTIALS, '$1').replace(SECRET_PARAMETER, `$1${REDACTED}`);
}
