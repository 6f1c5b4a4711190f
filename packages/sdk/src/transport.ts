import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { toError } from './errors.ts';
import { exchange, type Fetch } from './exchange.ts';
import { encodeJson } from './json.ts';

export const DEFAULT_URL = 'http://127.0.0.1:8080';

const FIRST_WAIT_MS = 250;
const MAX_BACKOFF_MS = 8000;
/** A server that asks for a longer wait gets no retry: the error carries `retryAfterMs` for the caller. */
const MAX_RETRY_AFTER_MS = 60_000;

export interface CallOptions {
  /** For each try. Default 30 seconds, and 5 minutes for a bulk call. */
  timeoutMs?: number | undefined;
  /** Tries after the first. Default 4. */
  maxRetries?: number | undefined;
  /** Sent to Sendwell with the call. A `traceparent` reaches the destination. */
  headers?: Record<string, string> | undefined;
  /** Ends the call and its retries, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface CreateOptions extends CallOptions {
  /** Default: a random key, which covers this call's own retries. Give one to cover a restart of your program too. */
  idempotencyKey?: string | undefined;
}

export interface ConnectionOptions extends Omit<CallOptions, 'signal'> {
  /** Default `SENDWELL_URL`, then `http://127.0.0.1:8080`. It may end in a path, for a server behind a proxy. */
  url?: string | undefined;
  fetch?: Fetch | undefined;
}

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Under /v1, with its query. */
  path: string;
  /**
   * What makes it safe to send again when the first try may have arrived: an idempotency `key`, being `harmless`,
   * or nothing (`never`), since a repeat would act twice or report a false conflict.
   */
  repeat: 'key' | 'harmless' | 'never';
  json?: unknown;
  raw?: { body: string | Uint8Array | undefined; headers: Record<string, string> };
  timeoutMs?: number;
}

function baseUrlOf(given: string): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new TypeError(`Sendwell's URL must start with http:// or https://, and hold no credentials or query`);
  }
  return `${url.origin}${url.pathname.replace(/(\/v1)?\/*$/, '')}/v1`;
}

/** Checked here, because `fetch` would fail on every try with a message that repeats the value. */
function checkedHeaders(headers: Record<string, string>): Record<string, string> {
  // Of names that differ only in case the last one counts. It keeps its spelling, since it may be forwarded.
  const entries = [...new Map(Object.entries(headers).map((entry) => [entry[0].toLowerCase(), entry])).values()];
  const bad = entries.find(([name, value]) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~\x80-\xff]/.test(value));
  if (bad) throw new TypeError(`The ${bad[0].toLowerCase()} header holds a character that HTTP does not allow`);
  return Object.fromEntries(entries);
}

/** Keys are any text, and a header holds only Latin-1. */
const keyHeader = (key: string) => key.replace(/[^ -~]+/g, encodeURIComponent);

/** Sends calls, and repeats those that it is safe to repeat. */
export class Transport {
  readonly #baseUrl: string;
  readonly #token: string;
  readonly #defaults: ConnectionOptions;

  constructor(token: string, options: ConnectionOptions) {
    this.#baseUrl = baseUrlOf(options.url ?? (process.env.SENDWELL_URL?.trim() || DEFAULT_URL));
    this.#token = token;
    this.#defaults = options;
  }

  async call<Data>(call: Call, options: CreateOptions = {}): Promise<Data> {
    const defaults = this.#defaults;
    const { signal, maxRetries = defaults.maxRetries ?? 4 } = options;
    const timeoutMs = options.timeoutMs ?? call.timeoutMs ?? defaults.timeoutMs ?? 30_000;
    const idempotencyKey = call.repeat === 'key' ? (options.idempotencyKey ?? randomUUID()) : undefined;
    if (idempotencyKey?.trim() === '') throw new TypeError('An idempotency key must not be empty');
    const headers = checkedHeaders({
      ...defaults.headers,
      ...options.headers,
      ...(call.json !== undefined && { 'content-type': 'application/json' }),
      ...call.raw?.headers,
      ...(idempotencyKey && { 'idempotency-key': keyHeader(idempotencyKey) }),
      authorization: `Bearer ${this.#token}`,
    });
    const body = call.json === undefined ? call.raw?.body : encodeJson(call.json);
    const [url, outgoing] = [this.#baseUrl + call.path, { method: call.method, headers, body }];

    for (let retries = 0; ; retries++) {
      const outcome = await exchange(defaults.fetch ?? fetch, url, outgoing, { timeoutMs, signal });
      if ('data' in outcome) return outcome.data as Data;
      const { failure, kind } = outcome;
      const { retryAfterMs = 0 } = failure;
      const safe = kind === 'unsent' || (kind === 'transient' && call.repeat !== 'never');
      if (!(safe && retries < maxRetries && retryAfterMs <= MAX_RETRY_AFTER_MS)) {
        throw toError({ ...failure, idempotencyKey });
      }
      // The jitter comes on top of Retry-After, so that callers who were refused together do not return together.
      const backoff = Math.min(MAX_BACKOFF_MS, FIRST_WAIT_MS * 2 ** retries) * (0.5 + Math.random() / 2);
      await sleep(retryAfterMs + backoff, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}
