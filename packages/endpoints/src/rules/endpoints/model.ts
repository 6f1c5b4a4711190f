import type { Keyring } from '@sendwell/core/keyring';
import type { RequestDefaults } from '@sendwell/core/requests/directory';
import type { RotatingSecret } from '@sendwell/core/signing';
import { DAY } from '@sendwell/core/time';
import type { Tls } from '@sendwell/core/tls';
import type { Scheme } from '../signatures/scheme.ts';

export const ENDPOINT_PREFIX = 'ep';
export const ENDPOINT_STATUSES = ['active', 'paused', 'disabled'] as const;

export const MAX_ENDPOINTS_PER_TENANT = 100;
/** Of the endpoints that have no tenant, only those that receive events are limited. */
export const MAX_SUBSCRIBERS_WITHOUT_TENANT = 1000;
/** A delivery that uses up its attempts this long after another did, with no success between, disables its endpoint. */
export const DISABLE_AFTER_MS = 5 * DAY;
/** By then the first of the two is forgotten, so that rare failures disable nothing. */
export const FORGET_AFTER_MS = 2 * DISABLE_AFTER_MS;

/** This many failed attempts in a row are an outage. Fewer may be the fault of their events. */
export const OUTAGE_FAILURES = 3;

export const BODY_FORMATS = ['envelope', 'data'] as const;

export const PAUSERS = ['operator', 'tenant', 'source'] as const;
export type Pauser = (typeof PAUSERS)[number];

export const DISABLED_REASONS = {
  gone: 'It answered 410 Gone to an event',
  failing: `Its deliveries ran out of attempts, and none succeeded for ${DISABLE_AFTER_MS / DAY} days`,
};

export interface OAuth2 {
  type: 'oauth2';
  token_url: string;
  client_id: string;
  /** Without one, the certificate of `tls` proves who the client is, as in RFC 8705. */
  client_secret?: string;
  scope?: string;
  audience?: string;
  /** Further fields of the token call's form. */
  params?: Record<string, string>;
  /** Of the token call. Each character of a value is one byte. */
  headers?: Record<string, string>;
}

export interface BasicAuth {
  type: 'basic';
  username: string;
  password: string;
}

/** A second signature, for receivers that check another scheme than Sendwell's. */
export interface Signature {
  scheme: Scheme;
  secret: string;
}

/** Kept as one sealed JSON document for each endpoint. */
export interface Credentials {
  secret: RotatingSecret;
  /** Each character of a value is one byte. */
  headers: Record<string, string>;
  auth?: OAuth2 | BasicAuth;
  signature?: Signature;
  tls?: Tls;
  /** The URLs that a tenant gave in the portal. They must be public HTTPS at each attempt. */
  fromPortal: { url?: boolean; token_url?: boolean };
}

/** The columns that a caller sets. */
export interface EndpointSettings extends RequestDefaults {
  key: string | null;
  name: string | null;
  tenant: string;
  source_id: string | null;
  url: string;
  event_types: string[];
  /** One of `BODY_FORMATS`. */
  body_format: string;
  /** JSON text, so that no number in it is rounded. */
  metadata: string | null;
}

export interface Endpoint extends EndpointSettings {
  id: string;
  project_id: string;
  credentials: Uint8Array;
  /** One of `ENDPOINT_STATUSES`, or `deleted` until its work has been cancelled. */
  status: string;
  /** One of `PAUSERS`. It stays if a paused endpoint is disabled. */
  paused_by: string | null;
  disabled_reason: string | null;
  failing_since: Date | null;
  token_error: string | null;
  created_at: Date;
  updated_at: Date;
}

export const sealCredentials = (keyring: Keyring, projectId: string, credentials: Credentials) =>
  keyring.sealText(JSON.stringify(credentials), projectId);

export const openCredentials = (keyring: Keyring, endpoint: Pick<Endpoint, 'project_id' | 'credentials'>) =>
  JSON.parse(keyring.openText(endpoint.credentials, endpoint.project_id)) as Credentials;
