import { hash } from 'node:crypto';
import { ExactNumber, parseCarriedJson, RawJson, stringifyJson } from '../json.ts';
import { traceFields } from './input.ts';

function withSortedKeys(this: Record<string, unknown>, key: string, written: unknown): unknown {
  // A body is kept as text, so it has to be parsed before its keys can be sorted.
  const given = this[key];
  const value = given instanceof RawJson ? parseCarriedJson(given.toString()) : written;
  if (value instanceof ExactNumber) return written;
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * A digest of an item's content, to tell a repeat from another use of its `idempotency_key`. It is taken from the
 * validated input and not from the stored row, so a relative `delay` gives the same digest at any time. A body counts
 * as it is sent. Elsewhere the order of keys does not count, and a field that is null counts as left out. Nor does
 * the trace count, since a caller's second try may be made in another.
 */
export function fingerprintOf(kind: string, input: object): string {
  const given = Object.entries(input).filter(
    ([name, value]) => (value !== null || name === 'body') && !(name in traceFields),
  );
  return hash('sha256', kind + stringifyJson(Object.fromEntries(given), withSortedKeys), 'base64url');
}
