import type { Problems } from '@sendwell/core/errors';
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

export interface Connection {
  /** The prefix of every path. */
  base: string;
  headers?: Record<string, string>;
  onUnauthorized: () => void;
}

let connection: Connection;

export const connect = (to: Connection) => void (connection = to);

/** The API refused a call, or a form saw that it would. */
export class CallError extends Error {
  readonly status: number;
  /** Messages by field path, if the input was at fault. */
  readonly problems: Problems | undefined;

  constructor(status: number, message: string, details?: unknown) {
    super(message);
    this.status = status;
    this.problems = status === 412 || status === 422 ? (details as Problems) : undefined;
  }
}

/** For a call whose 404 is an ordinary result. */
export function nullIfMissing(error: unknown): null {
  if (error instanceof CallError && error.status === 404) return null;
  throw error;
}

interface CallOptions {
  body?: unknown;
  /** The call is refused if its key or name is in use. */
  createsOnly?: boolean;
  signal?: AbortSignal;
  timeoutMs?: number;
}

const TIMEOUT_MS = 20_000;
const REPEAT_WINDOW_MS = 10 * 60_000;

/** The idempotency keys of writes whose result is not known. The same write, made again, reuses its key. */
const unanswered = new Map<string, { key: string; expiresAt: number }>();

/** `crypto.randomUUID` is missing on plain HTTP. */
export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

function idempotencyKeyOf(write: string): string {
  const earlier = unanswered.get(write);
  const key = earlier && earlier.expiresAt > Date.now() ? earlier.key : randomKey();
  unanswered.set(write, { key, expiresAt: Date.now() + REPEAT_WINDOW_MS });
  return key;
}

/** Calls a route of the API. The message of any error that it throws can be shown as it is. */
export async function call<Data>(method: string, path: string, options: CallOptions = {}): Promise<Data> {
  const body = options.body === undefined ? undefined : JSON.stringify(options.body);
  // A call with a signal is a read, even if it is a POST.
  const write = method === 'GET' || options.signal ? undefined : `${method} ${path} ${body}`;
  const timeout = AbortSignal.timeout(options.timeoutMs ?? TIMEOUT_MS);
  const { response, text } = await fetch(connection.base + path, {
    method,
    body,
    headers: {
      ...connection.headers,
      ...(options.createsOnly && { 'If-None-Match': '*' }),
      ...(write && { 'Idempotency-Key': idempotencyKeyOf(write) }),
    },
    signal: options.signal ? AbortSignal.any([options.signal, timeout]) : timeout,
  })
    .then(async (received) => ({ response: received, text: await received.text() }))
    .catch(() => {
      throw new Error(`The server did not answer${write ? ', so this may or may not have been done' : ''}`);
    });
  const { status, headers } = response;
  if (write && status < 500) unanswered.delete(write);
  if (status === 401) connection.onUnauthorized();
  if (!headers.get('Content-Type')?.includes('json')) throw new Error(`The server answered ${status}`);
  const { data, error } = parseJson(text) as { data: Data; error: { message: string; details?: unknown } | null };
  if (error) throw new CallError(status, error.message, error.details);
  return data;
}
