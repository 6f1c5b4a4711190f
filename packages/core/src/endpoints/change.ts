// Lays a caller's input over an endpoint.
import { REDACTED } from '../delivery/excerpt.ts';
import { findHeader, headerBytes, headerProblems } from '../delivery/headers.ts';
import { StoredCredentials } from '../delivery/stored-credentials.ts';
import type { DestinationGuard } from '../guard.ts';
import { stringifyJson } from '../json.ts';
import { collecting, type ReportProblem } from '../problems.ts';
import type { Scope } from '../projects/scopes.ts';
import { newSecret } from '../signing.ts';
import { SECOND } from '../time.ts';
import type { Credentials, EndpointSettings, OAuth2, Tls } from './model.ts';
import { requireMayAddress } from './redirect.ts';
import type { EndpointPatch } from './schemas.ts';
import { checkTls, cleanPem } from './tls.ts';

export interface EndpointDefinition {
  settings: EndpointSettings;
  credentials: Credentials;
}

/** Who makes the change. The guard judges the URLs that they give. */
export interface Author {
  guard: DestinationGuard;
  isTenant: boolean;
  scopes: readonly Scope[];
}

interface Change {
  stored: Credentials | undefined;
  keeper: StoredCredentials;
  report: ReportProblem;
}

/** A URL that has not changed is not checked again, and keeps the guard of whoever first gave it. */
function readUrl(
  { guard, isTenant }: Author,
  field: string,
  given: string,
  stored: string | undefined,
  report: ReportProblem,
) {
  if (stored !== undefined && URL.parse(given)?.href === stored) return { href: stored, fromPortal: undefined };
  const url = guard.checkUrl(given);
  if (typeof url !== 'string') return { href: url.href, fromPortal: isTenant };
  report(field, url);
  return undefined;
}

function readHeaders(change: Change, given: Record<string, string>): Record<string, string> {
  const bytes = Object.fromEntries(Object.entries(given).map(([name, text]) => [name, headerBytes(text)]));
  const headers = change.keeper.restoreHeaders('headers', bytes, change.stored?.headers);
  for (const [, problem] of headerProblems(headers)) change.report('headers', problem);
  return headers;
}

function readAuth(change: Change, given: NonNullable<EndpointPatch['auth']>, token_url: string): OAuth2 {
  const stored = change.stored?.auth;
  if (stored && given.client_secret === REDACTED && token_url !== stored.token_url)
    change.report('auth.client_secret', 'The token URL has changed, so the stored secret is not kept: give it again');
  return {
    type: given.type,
    token_url,
    client_id: given.client_id,
    client_secret: change.keeper.restore('auth.client_secret', given.client_secret, stored?.client_secret),
    scope: given.scope ?? undefined,
    audience: given.audience ?? undefined,
  };
}

function readTls(change: Change, given: NonNullable<EndpointPatch['tls']>): Tls | undefined {
  const tls: Tls = {};
  for (const part of ['cert', 'key', 'ca'] as const) {
    const text = given[part] && change.keeper.restore(`tls.${part}`, given[part], change.stored?.tls?.[part]);
    if (text) tls[part] = cleanPem(text);
  }
  checkTls(tls, change.report);
  return Object.keys(tls).length > 0 ? tls : undefined;
}

function readCredentials(change: Change, patch: EndpointPatch, author: Author, urlFromPortal?: boolean): Credentials {
  const { stored, report } = change;
  for (const field of ['headers', 'auth', 'tls'] as const) {
    if (patch[field] === undefined) change.keeper.keep(field, stored?.[field]);
  }
  const tokenUrl =
    patch.auth && readUrl(author, 'auth.token_url', patch.auth.token_url, stored?.auth?.token_url, report);
  const kept = <Value>(field: 'auth' | 'tls', value: Value) => (patch[field] === null ? undefined : value);
  const keepsSecret = stored && (!patch.secret || patch.secret === stored.secret.current);
  return {
    secret: keepsSecret ? stored.secret : { current: patch.secret ?? newSecret(), previous: null, rotatedAt: 0 },
    headers: patch.headers === undefined ? (stored?.headers ?? {}) : readHeaders(change, patch.headers ?? {}),
    auth: patch.auth && tokenUrl ? readAuth(change, patch.auth, tokenUrl.href) : kept('auth', stored?.auth),
    tls: patch.tls ? readTls(change, patch.tls) : kept('tls', stored?.tls),
    fromPortal: {
      url: urlFromPortal ?? stored?.fromPortal.url,
      token_url: tokenUrl?.fromPortal ?? stored?.fromPortal.token_url,
    },
  };
}

const orStored = <Value>(given: Value | null | undefined, stored: Value | null | undefined) =>
  given === undefined ? (stored ?? null) : given;

function readSettings(patch: EndpointPatch, stored: EndpointSettings | undefined, url: string): EndpointSettings {
  const { backoff, metadata, timeout_seconds } = patch;
  return {
    url,
    key: orStored(patch.key, stored?.key),
    name: orStored(patch.name, stored?.name),
    tenant: stored?.tenant ?? patch.tenant ?? '',
    event_types: [...new Set(orStored(patch.event_types, stored?.event_types))],
    metadata: orStored(metadata && stringifyJson(metadata), stored?.metadata),
    max_attempts: orStored(patch.max_attempts, stored?.max_attempts),
    timeout_ms: orStored(timeout_seconds && timeout_seconds * SECOND, stored?.timeout_ms),
    backoff_initial_ms: orStored(backoff && backoff.initial_ms, stored?.backoff_initial_ms),
    backoff_max_ms: orStored(backoff && backoff.max_ms, stored?.backoff_max_ms),
    keep_response: orStored(patch.keep_response, stored?.keep_response) ?? false,
  };
}

/** A new endpoint, or `stored` with the patch applied. Throws one 422 with all that is wrong. */
export const defineEndpoint = (patch: EndpointPatch, stored: EndpointDefinition | undefined, author: Author) =>
  collecting((report): EndpointDefinition => {
    const before = stored?.settings;
    if (before && patch.tenant !== undefined && (patch.tenant ?? '') !== before.tenant)
      report('tenant', "An endpoint's tenant cannot be changed");
    const url = readUrl(author, 'url', patch.url ?? before!.url, before?.url, report);
    const change = {
      stored: stored?.credentials,
      keeper: new StoredCredentials(before?.url, url?.href, report),
      report,
    };
    const credentials = readCredentials(change, patch, author, url?.fromPortal);
    if (credentials.auth && findHeader(credentials.headers, 'authorization'))
      report('headers', 'auth sets the Authorization header, so give only one of them');
    const settings = readSettings(patch, before, url?.href ?? '');
    requireMayAddress(author.scopes, settings, before);
    return { settings, credentials };
  });
