import { ExactNumber, parseCarriedJson, stringifyJson } from '@sendwell/core/json';

/** Every integer that a double could round has at least this many digits. */
const LONG_NUMBER = /(?:^|[\s:,[])-?\d{16}/;

function withBigints(value: unknown): unknown {
  if (value instanceof ExactNumber || typeof value === 'number') {
    const digits = value.toString();
    return /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withBigints);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withBigints(member)]));
}

/** `JSON.parse`, except that an integer beyond `Number.MAX_SAFE_INTEGER` becomes a bigint. */
export function decodeJson(text: string): unknown {
  return LONG_NUMBER.test(text) ? withBigints(parseCarriedJson(text, Infinity)) : JSON.parse(text);
}

function exactly(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return new ExactNumber(String(value)).toJSON();
  // Either would be written as null, and a null delay or time means "send now".
  if ((typeof value === 'number' && !Number.isFinite(value)) || (value === null && this[key] instanceof Date)) {
    throw new TypeError(`${key} is ${String(this[key])}, which JSON cannot hold`);
  }
  return value;
}

/** `JSON.stringify`, except that a bigint is written as its digits, and NaN or an invalid date is refused. */
export const encodeJson = (value: unknown): string => stringifyJson(value, exactly);
