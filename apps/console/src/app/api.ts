import type { z } from 'zod';

/** A value as it arrives in JSON. */
export type Wire<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Wire<Value[Key]> }
    : Value;

export type Shape<Schema> = z.output<Schema>;

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

export type Query = Record<string, string | number | null | undefined>;

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}

const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** Keeps the digits of a user's number that a double would round, where the browser can. */
const keepDigits = (_key: string, value: unknown, context?: { source?: string }) =>
  typeof value === 'number' && rawJSON && context?.source && context.source !== String(value)
    ? rawJSON(context.source)
    : value;

export const parseJson = (text: string): unknown => JSON.parse(text, keepDigits);

interface Envelope<Data> {
  data: Data;
  error: { message: string } | null;
}

export interface CallOptions {
  body?: unknown;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** Calls a route under /admin/api. What it throws is written for the operator. */
export async function call<Data>(method: string, path: string, options: CallOptions = {}): Promise<Data> {
  const { body, idempotencyKey, signal } = options;
  const response = await fetch(`/admin/api${path}`, {
    method,
    signal,
    headers: idempotencyKey ? { 'Idempotency-Key': idempotencyKey } : {},
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch(() => {
    throw new Error('The server did not answer');
  });
  // The login has run out, and the server now shows its form at this address.
  if (response.status === 401) location.reload();
  if (!response.headers.get('Content-Type')?.includes('json'))
    throw new Error(`The server answered ${response.status}`);
  const { data, error } = parseJson(await response.text()) as Envelope<Data>;
  if (error) throw new Error(error.message);
  return data;
}

export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');
