import { isUtf8 } from 'node:buffer';
import { invalid } from '@sendwell/core/errors';
import { parseInputJson } from '@sendwell/core/json';

/** Reads JSON whatever the Content-Type says. No body is the same as an empty object. */
export function readJson(body: Buffer): unknown {
  if (!isUtf8(body)) throw invalid({ json: ['The body is not valid UTF-8'] });
  const text = body.toString().replace(/^\uFEFF/, '');
  return /\S/.test(text) ? parseInputJson(text) : {};
}
