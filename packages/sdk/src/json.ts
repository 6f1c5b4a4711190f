import { ExactNumber, parseCarriedJson, stringifyJson } from '@sendwell/core/json';

/** Every integer that a double could round has at least this many digits. */
const LONG_NUMBER = /(?:^|[\s:,[])-?\d{16}/;

function withBigints(value: unknown): unknown {
  if (value instanceof ExactNumber || typeof value === 'number') {
    const digits = value.toString();
    return /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
  }
  if (typeof value === 'object' && value !== null) {
    const members = value as Record<string, unknown>;
    for (const key in members) members[key] = withBigints(members[key]);
  }
  return value;
}

/** `JSON.parse`, except that an integer beyond `Number.MAX_SAFE_INTEGER` becomes a bigint. */
export function decodeJson(text: string): unknown {
  return LONG_NUMBER.test(text) ? withBigints(parseCarriedJson(text)) : JSON.parse(text);
}

const bigintAsDigits = (_key: string, value: unknown) =>
  typeof value === 'bigint' ? new ExactNumber(String(value)).toJSON() : value;

/** `JSON.stringify`, except that a bigint is written as its digits. */
export function encodeJson(value: unknown): string {
  try {
    return stringifyJson(value);
  } catch {
    // A replacer slows every value down, so only input that holds a bigint pays for one.
    return stringifyJson(JSON.parse(JSON.stringify(value, bigintAsDigits)));
  }
}
