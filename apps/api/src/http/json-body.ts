import { invalid } from '@sendwell/core/errors';
import { parseJson } from '@sendwell/core/json';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads JSON whatever the Content-Type says. No body is the same as an empty object. */
export function readJson(body: Buffer): unknown {
  let text: string;
  try {
    text = utf8.decode(body);
  } catch {
    throw invalid({ json: ['The body is not valid UTF-8'] });
  }
  return /\S/.test(text) ? parseJson(text) : {};
}
