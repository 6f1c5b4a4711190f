import { isUtf8 } from 'node:buffer';
import { invalid } from '@sendwell/core/errors';
import { parseInputJson } from '@sendwell/core/json';

/** An empty object takes 64 bytes, and has two of these signs in a list. */
const SIGNS = Buffer.from('{[,');
const BYTES_PER_SIGN = 8;

/** What to reserve, beyond the body itself, for the values that it may be parsed into. */
export function parsedBytes(body: Buffer): number {
  let signs = 0;
  for (const sign of SIGNS) for (let at = body.indexOf(sign); at !== -1; at = body.indexOf(sign, at + 1)) signs++;
  return signs * BYTES_PER_SIGN;
}

/** Reads JSON whatever the Content-Type says. No body is the same as an empty object. */
export function readJson(body: Buffer): unknown {
  if (!isUtf8(body)) throw invalid({ json: ['The body is not valid UTF-8'] });
  const text = body.toString().replace(/^\uFEFF/, '');
  return /\S/.test(text) ? parseInputJson(text) : {};
}
