// What a failure function gets of an error or a payload that is too large for it.
import { KB, MIB } from '@sendwell/core/bytes';
import { jsonBytes, type StoredResponse } from './model.ts';

/** Enough for an error with its stack, which a failure function parses as JSON. */
export const RESPONSE_BYTES = 64 * KB;
const SHORT_CHARACTERS = 4000;
/** In base64 and beside a short error, this stays under the 100 KB that `express.json()` takes. */
const SHORT_PAYLOAD_BYTES = 48 * KB;
const MAX_PARSED_BYTES = 2 * MIB;

const JSON_CHARACTER = String.raw`[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4}`;

/** The start of a string field, in JSON that may break off anywhere. */
export function startOf(json: string, name: string): string | undefined {
  const match = new RegExp(`"${name}": ?"((?:${JSON_CHARACTER}){0,${SHORT_CHARACTERS}})("?)`, 'u').exec(json);
  return match ? `${JSON.parse(`"${match[1]}"`) as string}${match[2] ? '' : '…'}` : undefined;
}

/** An SDK's error stays JSON, with the start of its message and of its stack. */
export function shortError(response: StoredResponse): StoredResponse {
  const body = Buffer.from(response.body, 'base64');
  const [error, message, stack] = ['error', 'message', 'stack'].map((name) => startOf(body.toString(), name));
  const short = message === undefined ? body.subarray(0, SHORT_CHARACTERS) : jsonBytes({ error, message, stack });
  return { ...response, body: short.toString('base64') };
}

/** Reading stops at `RESPONSE_BYTES`, which leaves a longer error as broken JSON. */
export const readableError = (response: StoredResponse) =>
  Buffer.byteLength(response.body, 'base64') < RESPONSE_BYTES ? response : shortError(response);

function fieldsOf(payload: Buffer): [string, unknown][] | undefined {
  if (payload.length > MAX_PARSED_BYTES || !/^\s*\{/.test(payload.toString('latin1', 0, 100))) return undefined;
  try {
    return Object.entries(JSON.parse(payload.toString()) as object);
  } catch {
    return undefined;
  }
}

/** An object loses its largest fields, since the small ones say what failed. Any other payload is left out whole. */
export function shortPayload(payload: Buffer): Buffer {
  if (payload.length <= SHORT_PAYLOAD_BYTES) return payload;
  const fields = fieldsOf(payload)?.map((field) => ({ field, bytes: jsonBytes(field).length }));
  if (!fields) return Buffer.alloc(0);
  let total = 0;
  const kept = fields.sort((a, b) => a.bytes - b.bytes).filter(({ bytes }) => (total += bytes) <= SHORT_PAYLOAD_BYTES);
  return jsonBytes(Object.fromEntries(kept.map(({ field }) => field)));
}
