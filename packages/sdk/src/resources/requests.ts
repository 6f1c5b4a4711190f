import { asText, type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Paging } from '../types/common.ts';
import type {
  BulkCancelInput,
  BulkReplayInput,
  BulkReplayResult,
  BulkResult,
  EnqueuedRequest,
  QuickSendOptions,
  ReplayInput,
  RequestDetail,
  RequestFilter,
  RequestInput,
  RequestPage,
  RequestPayload,
  RequestResponse,
  RequestSummary,
  RequestTiming,
} from '../types/requests.ts';
import { bulkCall } from './bulk.ts';
import { Resource, route } from './resource.ts';

function quickSendHeaders({ headers = {}, content_type, ...options }: QuickSendOptions): Record<string, string> {
  const entries: [string, unknown][] = [
    ['content-type', content_type],
    ...Object.entries(options).map(([name, value]): [string, unknown] => [`sendwell-${name.replace('_', '-')}`, value]),
    ...Object.entries(headers).map(([name, value]): [string, unknown] => [`sendwell-forward-${name}`, value]),
  ];
  // `fetch` sends each character as one byte, so text has to be turned into UTF-8 here.
  const asBytes = (value: unknown) => Buffer.from(asText(value)).toString('latin1');
  return Object.fromEntries(entries.flatMap(([name, value]) => (value == null ? [] : [[name, asBytes(value)]])));
}

export class Requests extends Resource {
  /** Resolves once the request is stored durably, not once it is delivered. */
  async create(request: RequestInput, options?: CreateOptions): Promise<EnqueuedRequest> {
    return this.post('/requests', 'key', request, options);
  }

  /** Up to 1,000 requests and 16 MiB, all or none. The items come back in the same order. */
  async createBatch(requests: RequestInput[], options?: CreateOptions): Promise<{ items: EnqueuedRequest[] }> {
    return this.post('/requests/batch', 'key', { requests }, options);
  }

  /** Forwards `body` byte for byte, with no JSON around it. */
  async quickSend(
    url: string,
    body?: string | Uint8Array,
    send: QuickSendOptions = {},
    options?: CreateOptions,
  ): Promise<EnqueuedRequest> {
    // Resolved first, so that a dot segment in it cannot lead out of this route.
    const destination = URL.parse(url);
    if (!destination || !/^https?:$/.test(destination.protocol)) throw new TypeError('url must be a full HTTP URL');
    // As bytes, because `fetch` would give text a content type of its own.
    const raw = { body: typeof body === 'string' ? Buffer.from(body) : body, headers: quickSendHeaders(send) };
    return this.transport.call({ method: 'POST', path: `/send/${destination.href}`, repeat: 'key', raw }, options);
  }

  /** Newest first. */
  list(filter?: RequestFilter & Paging, options?: CallOptions): List<RequestSummary, RequestPage> {
    return listOf(this.transport, '/requests', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<RequestDetail> {
    return this.read(route`/requests/${id}`, options);
  }

  /** Needs a key with the scope `payloads`. Each read is listed in the audit. */
  async payload(id: string, options?: CallOptions): Promise<RequestPayload> {
    return this.read(route`/requests/${id}/payload`, options);
  }

  /** The last response to a request that has `keep_response`. Needs the scope `manage` or `payloads`. */
  async response(id: string, options?: CallOptions): Promise<RequestResponse> {
    return this.read(route`/requests/${id}/response`, options);
  }

  /** Moves a waiting request to another time. */
  async move(id: string, timing: RequestTiming, options?: CallOptions): Promise<RequestDetail> {
    // Once the request has fallen due and failed, a repeat would bring its retry forward.
    return this.transport.call(
      { method: 'PATCH', path: route`/requests/${id}`, repeat: 'never', json: timing },
      options,
    );
  }

  /** An attempt that is under way runs to its end, and is not retried: see `cancel_requested`. */
  async cancel(id: string, options?: CallOptions): Promise<RequestDetail> {
    return this.post(route`/requests/${id}/cancel`, 'harmless', {}, options);
  }

  /** Sends a finished request again, as a new request. */
  async replay(id: string, overrides: ReplayInput = {}, options?: CreateOptions): Promise<EnqueuedRequest> {
    return this.post(route`/requests/${id}/replay`, 'key', overrides, options);
  }

  async cancelMany(input: BulkCancelInput, options?: CreateOptions): Promise<BulkResult> {
    return bulkCall(this.transport, '/requests/cancel', input, options);
  }

  /** Takes failed requests unless the filter names a `status`, and skips those that were replayed before. */
  async replayMany(input: BulkReplayInput, options?: CreateOptions): Promise<BulkReplayResult> {
    return bulkCall(this.transport, '/requests/replay', input, options);
  }
}
