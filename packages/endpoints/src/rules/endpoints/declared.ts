// An endpoint as a configuration declares it: whole, where the API's own calls keep what they leave out.
import { RawJson } from '@sendwell/core/json';
import { type Limits, viewLimits } from '@sendwell/core/queues/objects';
import { SECOND } from '@sendwell/core/time';
import type { z } from 'zod';
import type { EndpointDefinition } from './change.ts';
import { endpointInput, type EndpointPatch } from './schemas.ts';

export const declaredEndpoint = endpointInput.omit({ key: true });

export type DeclaredEndpoint = z.output<typeof declaredEndpoint>;

const CLEARED = Object.fromEntries(Object.keys(declaredEndpoint.shape).map((name) => [name, null]));

/** The patch that leaves nothing of what was stored, apart from a secret if it gives none. */
export const wholePatch = (key: string, entry: DeclaredEndpoint, sourceId: string | undefined): EndpointPatch => ({
  ...CLEARED,
  ...entry,
  key,
  source: sourceId ?? null,
  event_types: entry.event_types ?? (sourceId ? ['*'] : []),
  backoff: { initial_ms: null, max_ms: null, ...entry.backoff },
});

export const SECRET_FIELDS = ['secret', 'headers', 'auth', 'tls', 'signature'];

/** What a configuration can change, under the names that it has there. */
export function declaredFields({ settings, credentials }: EndpointDefinition, limits: Limits) {
  const { url, name, event_types, body_format, metadata, max_attempts, timeout_ms, keep_response } = settings;
  const { secret, headers, auth, tls, signature } = credentials;
  return {
    url,
    name,
    event_types,
    body_format,
    metadata: metadata && new RawJson(metadata),
    max_attempts,
    timeout_seconds: timeout_ms && timeout_ms / SECOND,
    'backoff.initial_ms': settings.backoff_initial_ms,
    'backoff.max_ms': settings.backoff_max_ms,
    keep_response,
    ...viewLimits(limits),
    secret: secret.current,
    headers: Object.keys(headers).length > 0 ? headers : null,
    auth,
    tls,
    signature,
  };
}
