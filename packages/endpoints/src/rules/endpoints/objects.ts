// The objects that the API returns, and the views that make them from rows.
import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { DEFAULTS } from '@sendwell/core/delivery/factory';
import { timestamp } from '@sendwell/core/fields';
import { parseCarriedJson } from '@sendwell/core/json';
import { secretPair } from '@sendwell/core/projects/schemas';
import { gotNoResponse, HEALTHS, healthOf } from '@sendwell/core/queues/destination-status';
import { type DestinationRow, type QueueSettings, viewLimits } from '@sendwell/core/queues/objects';
import { backlogObject, limitsObject } from '@sendwell/core/queues/schemas';
import { redactedHeaders } from '@sendwell/core/requests/objects';
import { viewSecretPair } from '@sendwell/core/signing';
import { iso, isoOrNull, SECOND } from '@sendwell/core/time';
import { certificateExpiry } from '@sendwell/core/tls';
import { z } from 'zod';
import { schemeObject } from '../signatures/scheme.ts';
import {
  type BasicAuth,
  BODY_FORMATS,
  type Credentials,
  type Endpoint,
  ENDPOINT_STATUSES,
  type OAuth2,
  PAUSERS,
} from './model.ts';

const redacted = z.literal(REDACTED);

/** All that a tenant sees of an endpoint in the portal. */
export const portalEndpointObject = z.object({
  id: z.string(),
  name: z.string().nullable(),
  url: z.string(),
  event_types: z.array(z.string()),
  headers: z.record(z.string(), redacted),
  auth: z
    .object({
      type: z.literal('oauth2'),
      token_url: z.string(),
      client_id: z.string(),
      client_secret: redacted.nullable(),
      scope: z.string().nullable(),
      audience: z.string().nullable(),
      params: z.record(z.string(), redacted),
      headers: z.record(z.string(), redacted),
    })
    .or(z.object({ type: z.literal('basic'), username: z.string(), password: redacted.nullable() }))
    .nullable(),
  signature: z.object({ scheme: schemeObject, secret: redacted }).nullable(),
  body_format: z.enum(BODY_FORMATS),
  tls: z.object({ cert: redacted.nullable(), key: redacted.nullable(), ca: redacted.nullable() }).nullable(),
  tls_expires_at: timestamp.nullable().describe('When its client certificate expires'),
  status: z.enum(ENDPOINT_STATUSES),
  paused_by: z.enum(PAUSERS).nullable().describe("A tenant cannot lift the operator's pause"),
  status_reason: z.string().nullable().describe('Why it is disabled, or why no OAuth2 token can be had'),
  health: z.enum(HEALTHS).describe('As for a destination'),
  failing_since: timestamp.nullable().describe('Every attempt since then has failed. Tests are left out'),
  last_response_status: z.int().nullable(),
  last_error: z.string().nullable().describe('Set if the latest attempt got no response'),
  created_at: timestamp,
  updated_at: timestamp,
});

export const endpointObject = portalEndpointObject
  .extend({
    key: z.string().nullable(),
    tenant: z.string().nullable(),
    source_id: z.string().nullable(),
    metadata: z.record(z.string(), z.unknown()),
    ...limitsObject.shape,
    max_attempts: z.int(),
    timeout_seconds: z.int(),
    backoff: z.object({ initial_ms: z.int(), max_ms: z.int() }),
    keep_response: z.boolean(),
  })
  .meta({ model: 'Endpoint' });

export const endpointSecrets = secretPair
  .extend({
    id: z.string(),
    signature_secret: z
      .string()
      .nullable()
      .describe('The secret of its further signature, which a rotation leaves alone'),
  })
  .meta({ model: 'EndpointSecrets' });

export const createdEndpoint = endpointObject.extend({ secret: z.string() }).meta({ model: 'CreatedEndpoint' });
export const endpointDetail = endpointObject.extend(backlogObject.shape).meta({ model: 'EndpointDetail' });

export type PortalEndpointObject = z.output<typeof portalEndpointObject>;
export type EndpointObject = z.output<typeof endpointObject>;

/** An endpoint, with what is kept of it in other tables. */
export interface EndpointState {
  endpoint: Endpoint;
  credentials: Credentials;
  limits: QueueSettings;
  destination: DestinationRow | undefined;
}

const mask = (value: string | undefined) => (value ? REDACTED : null);

const viewOAuth2 = ({
  type,
  token_url,
  client_id,
  client_secret,
  scope,
  audience,
  params,
  headers,
}: OAuth2): PortalEndpointObject['auth'] => ({
  type,
  token_url,
  client_id,
  client_secret: mask(client_secret),
  scope: scope ?? null,
  audience: audience ?? null,
  params: redactedHeaders(Object.keys(params ?? {})),
  headers: redactedHeaders(Object.keys(headers ?? {})),
});

/** Without a password, the user name is a token. */
const viewBasic = ({ type, username, password }: BasicAuth) =>
  ({ type, username: password ? username : REDACTED, password: mask(password) }) as const;

export const viewSecrets = (
  { endpoint, credentials }: Pick<EndpointState, 'endpoint' | 'credentials'>,
  now: number,
) => ({
  id: endpoint.id,
  ...viewSecretPair(credentials.secret, now),
  signature_secret: credentials.signature?.secret ?? null,
});

export function viewPortalEndpoint({ endpoint, credentials, destination }: EndpointState): PortalEndpointObject {
  const { headers, auth, tls, signature } = credentials;
  return {
    id: endpoint.id,
    name: endpoint.name,
    url: endpoint.url,
    event_types: endpoint.event_types,
    headers: redactedHeaders(Object.keys(headers)),
    auth: auth?.type === 'basic' ? viewBasic(auth) : auth ? viewOAuth2(auth) : null,
    signature: signature ? { scheme: signature.scheme, secret: REDACTED } : null,
    body_format: endpoint.body_format as PortalEndpointObject['body_format'],
    tls: tls ? { cert: mask(tls.cert), key: mask(tls.key), ca: mask(tls.ca) } : null,
    tls_expires_at: tls?.cert ? iso(certificateExpiry(tls.cert)) : null,
    status: endpoint.status as PortalEndpointObject['status'],
    paused_by: endpoint.paused_by as PortalEndpointObject['paused_by'],
    status_reason: endpoint.disabled_reason ?? endpoint.token_error,
    health: destination ? healthOf(destination) : 'untried',
    failing_since: isoOrNull(endpoint.failing_since),
    last_response_status: destination?.response_status ?? null,
    last_error: destination && gotNoResponse(destination) ? destination.error : null,
    created_at: iso(endpoint.created_at),
    updated_at: iso(endpoint.updated_at),
  };
}

export function viewEndpoint(state: EndpointState): EndpointObject {
  const { endpoint } = state;
  return {
    ...viewPortalEndpoint(state),
    key: endpoint.key,
    tenant: endpoint.tenant || null,
    source_id: endpoint.source_id,
    metadata: parseCarriedJson(endpoint.metadata ?? '{}') as Record<string, unknown>,
    ...viewLimits(state.limits),
    max_attempts: endpoint.max_attempts ?? DEFAULTS.max_attempts,
    timeout_seconds: (endpoint.timeout_ms ?? DEFAULTS.timeout_ms) / SECOND,
    backoff: {
      initial_ms: endpoint.backoff_initial_ms ?? DEFAULTS.backoff_initial_ms,
      max_ms: endpoint.backoff_max_ms ?? DEFAULTS.backoff_max_ms,
    },
    keep_response: endpoint.keep_response,
  };
}
