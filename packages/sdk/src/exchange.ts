import { readRetryAfter } from '@sendwell/core/delivery/retry-after';
import { describeError } from '@sendwell/core/errors';
import type { ErrorCode, ErrorFacts } from './errors.ts';
import { decodeJson } from './json.ts';

/** With these, no byte of the call has left this machine. */
const NEVER_CONNECTED = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT']);

const networkErrorOf = (thrown: unknown) => describeError((thrown as Error | undefined)?.cause ?? thrown);

/** Takes what `fetch` threw, which is also the `cause` of a `ConnectionError`. */
export const neverConnected = (thrown: unknown): boolean => NEVER_CONNECTED.has(networkErrorOf(thrown).code ?? '');

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | undefined;
  redirect: 'manual';
  signal: AbortSignal;
}

/** The part of `fetch` that the SDK uses. */
export type Fetch = (
  url: string,
  init: Outgoing & RequestInit,
) => Promise<{ status: number; headers: { get(name: string): string | null }; text(): Promise<string> }>;

/** `unsent` and `transient` failures may go away by themselves; only the first surely had no effect. */
export type Outcome = { data: unknown } | { failure: ErrorFacts; kind: 'unsent' | 'transient' | 'permanent' };

interface Envelope {
  success?: unknown;
  data?: unknown;
  error?: { code: ErrorCode; message: string; details?: unknown } | null;
  request_id?: string;
}

function readEnvelope(text: string): Envelope {
  try {
    return (decodeJson(text) ?? {}) as Envelope;
  } catch {
    return {};
  }
}

function readOutcome(url: string, status: number, retryAfter: string | null, text: string): Outcome {
  const { success, data, error, request_id: requestId } = readEnvelope(text);
  if (success === true && status < 300) return { data };
  const apiError = success === false && typeof error?.message === 'string' ? error : undefined;
  const hint =
    status >= 300 && status < 400 ? 'a redirect, which is never followed' : "an answer that is not Sendwell's";
  const retryAfterMs = readRetryAfter(retryAfter ?? undefined, Date.now()).retry_after_delay_ms ?? undefined;
  const facts = apiError ?? { code: 'unexpected_response', message: `${new URL(url).origin} gave ${status}, ${hint}` };
  const failure: ErrorFacts = { ...facts, status, requestId, retryAfterMs };
  // The limit on calls a second refuses a call before it does anything, and says how long to wait.
  if (apiError && status === 429 && retryAfterMs !== undefined) return { failure, kind: 'unsent' };
  // Sendwell's other 429s are plan limits that waiting a moment does not lift.
  const isTransient = status >= 500 || (!apiError && (status === 408 || status === 429));
  return { failure, kind: isTransient ? 'transient' : 'permanent' };
}

/** One try of a call. It rejects only when the caller's `signal` aborts. */
export async function exchange(
  fetch: Fetch,
  url: string,
  outgoing: Pick<Outgoing, 'method' | 'headers' | 'body'>,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal | undefined },
): Promise<Outcome> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, Math.min(timeoutMs, 2 ** 31 - 1));
  signal?.addEventListener('abort', abort);
  try {
    const init = { ...outgoing, redirect: 'manual', signal: controller.signal } as Outgoing & RequestInit;
    const response = await fetch(url, init);
    return readOutcome(url, response.status, response.headers.get('retry-after'), await response.text());
  } catch (cause) {
    signal?.throwIfAborted();
    const { origin } = new URL(url);
    if (controller.signal.aborted) {
      return {
        failure: { code: 'timeout', message: `No answer from ${origin} in ${timeoutMs} ms` },
        kind: 'transient',
      };
    }
    const { message } = networkErrorOf(cause);
    const failure = { code: 'connection_failed', message: `No answer from ${origin}: ${message}`, cause } as const;
    return { failure, kind: neverConnected(cause) ? 'unsent' : 'transient' };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}
