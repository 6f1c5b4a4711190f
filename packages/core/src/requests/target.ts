import type { DeliverySpec } from '../delivery/factory.ts';
import type { EndpointTarget } from './directory.ts';
import { joinPath } from './path.ts';

/** The part of a spec that says where a request for this endpoint goes. The URL is only what it is at this moment. */
export const addressTo = (endpoint: EndpointTarget, path?: string | null) => ({
  url: new URL(joinPath(endpoint.url, path)),
  endpoint_id: endpoint.id,
  queue: endpoint.lane,
  origin: endpoint.lane,
  path: path || undefined,
  tenant: endpoint.tenant || undefined,
});

/** The endpoint's defaults, for the fields that a request leaves open. */
export const defaultsOf = (
  endpoint: EndpointTarget,
  spec: Partial<DeliverySpec> = {},
  keepsResponse?: boolean | null,
) => ({
  max_attempts: spec.max_attempts ?? endpoint.max_attempts ?? undefined,
  timeout_ms: spec.timeout_ms ?? endpoint.timeout_ms ?? undefined,
  backoff_initial_ms: spec.backoff_initial_ms ?? endpoint.backoff_initial_ms ?? undefined,
  backoff_max_ms: spec.backoff_max_ms ?? endpoint.backoff_max_ms ?? undefined,
  details: (keepsResponse ?? endpoint.keep_response) ? { ...spec.details, keep_response: true } : spec.details,
});
