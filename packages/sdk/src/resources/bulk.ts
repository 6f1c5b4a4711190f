import { asText, filterEntries } from '../list.ts';
import type { CreateOptions, Transport } from '../transport.ts';

/** The longest that `fetch` waits for a response. A retry under the same key takes up the work where it stands. */
export const BULK_TIMEOUT_MS = 300_000;

function bulkFilter(filter: object): Record<string, string> {
  const unset = [...Object.entries(filter), ...filterEntries(filter)].find(([, value]) => value == null);
  if (unset) throw new TypeError(`filter.${unset[0]} is ${String(unset[1])}. Leave it out to match every value`);
  return Object.fromEntries(filterEntries(filter).map(([name, value]) => [name, asText(value)]));
}

export function bulkCall<Result>(
  transport: Transport,
  path: string,
  input: { filter?: object | null },
  options?: CreateOptions,
): Promise<Result> {
  const json = { ...input, filter: bulkFilter(input.filter ?? {}) };
  return transport.call({ method: 'POST', path, repeat: 'key', json, timeoutMs: BULK_TIMEOUT_MS }, options);
}
