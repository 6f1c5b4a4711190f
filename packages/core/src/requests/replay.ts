import type { DeliverySpec } from '../delivery/factory.ts';
import { encodeHeaders, findHeader, headerProblems, mergeHeaders } from '../delivery/headers.ts';
import type { Delivery, Method } from '../delivery/model.ts';
import type { Payload } from '../delivery/payload.ts';
import { isSameOrigin } from '../delivery/stored-credentials.ts';
import { invalid } from '../errors.ts';

export interface ReplayOverrides {
  url?: URL;
  headers?: Record<string, string> | null;
}

/** A new delivery like a finished one: due now, with no expiry, dedupe key or schedule. */
export function replaySpec(
  source: Delivery & { metadata?: object },
  payload: Payload,
  overrides: ReplayOverrides = {},
): DeliverySpec {
  const url = overrides.url ?? new URL(source.url);
  const headers = mergeHeaders(
    isSameOrigin(source.url, url.href) ? payload.headers : {},
    encodeHeaders(overrides.headers ?? {}),
  );
  const [excess] = overrides.headers ? headerProblems(headers) : [];
  if (excess) throw invalid({ headers: [`${excess[1]}, the stored ones included`] });
  const contentType = findHeader(headers, 'content-type')?.[1];
  return {
    kind: source.kind,
    url,
    method: source.method as Method,
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    body: payload.body,
    secrets: payload.secrets,
    content_type: contentType ?? source.content_type ?? undefined,
    metadata: source.metadata && Object.keys(source.metadata).length > 0 ? source.metadata : undefined,
    details: source.details ?? undefined,
    // Only the endpoint's policy addresses a replay to the endpoint, with its secret and credentials.
    queue: source.endpoint_id ? undefined : source.queue,
    tenant: source.tenant ?? undefined,
    priority: source.priority,
    concurrency_key: source.concurrency_key,
    max_attempts: source.max_attempts,
    timeout_ms: source.timeout_ms,
    backoff_initial_ms: source.backoff_initial_ms,
    backoff_max_ms: source.backoff_max_ms,
    replayed_from: source.id,
  };
}
