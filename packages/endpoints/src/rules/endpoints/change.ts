// Lays a caller's input over an endpoint.
import { unescape } from 'node:querystring';
import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { encodeHeaders, findHeader, headerProblems } from '@sendwell/core/delivery/headers';
import { StoredCredentials } from '@sendwell/core/delivery/stored-credentials';
import type { DestinationGuard } from '@sendwell/core/guard';
import { stringifyJson } from '@sendwell/core/json';
import { collecting, type ReportProblem } from '@sendwell/core/problems';
import type { Scope } from '@sendwell/core/projects/scopes';
import { newSecret } from '@sendwell/core/signing';
import { SECOND } from '@sendwell/core/time';
import { parseTls, type Tls } from '@sendwell/core/tls';
import { secretProblem } from '../signatures/scheme.ts';
import type { BasicAuth, Credentials, EndpointSettings, OAuth2, Signature } from './model.ts';
import { requireMayAddress } from './redirect.ts';
import type { EndpointPatch, OAuth2Input } from './schemas.ts';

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

type Texts = Record<string, string>;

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

function readHeaders(change: Change, field: string, given: Texts, stored: Texts | undefined): Texts {
  const headers = change.keeper.restoreHeaders(field, encodeHeaders(given), stored);
  for (const [, problem] of headerProblems(headers)) change.report(field, problem);
  return headers;
}

const unlessEmpty = (texts: Texts) => (Object.keys(texts).length > 0 ? texts : undefined);

const oauth2Of = (credentials?: Credentials) => (credentials?.auth?.type === 'oauth2' ? credentials.auth : undefined);

function readBasic({ keeper, stored }: Change, given: BasicAuth): BasicAuth {
  const before = stored?.auth?.type === 'basic' ? stored.auth : undefined;
  const restore = (part: 'username' | 'password') => keeper.restore(`auth.${part}`, given[part], before?.[part]);
  return { type: 'basic', username: restore('username'), password: restore('password') };
}

function readOAuth2(change: Change, given: OAuth2Input, token_url: string): OAuth2 {
  const { keeper, report } = change;
  const { type, client_id, client_secret, scope, audience } = given;
  const stored = oauth2Of(change.stored);
  const params = new Map(Object.entries(given.params ?? {}));
  const storedParams = new Map(Object.entries(stored?.params ?? {}));
  for (const [name, text] of params)
    params.set(name, keeper.restore(`auth.params.${name}`, text, storedParams.get(name)));
  for (const [name, value] of Object.entries({ client_id, client_secret, scope, audience }))
    if (value && params.has(name)) report(`auth.params.${name}`, `auth.${name} sets this already`);
  if (findHeader(given.headers ?? {}, 'content-type')) report('auth.headers', 'Sendwell sets Content-Type itself');
  return {
    type,
    token_url,
    client_id,
    client_secret: client_secret
      ? keeper.restore('auth.client_secret', client_secret, stored?.client_secret)
      : undefined,
    scope: scope ?? undefined,
    audience: audience ?? undefined,
    params: unlessEmpty(Object.fromEntries(params)),
    headers: unlessEmpty(readHeaders(change, 'auth.headers', given.headers ?? {}, stored?.headers)),
  };
}

/** The fields of `auth` that ask to keep a stored secret. */
const keptInAuth = ({ client_secret, params, headers }: OAuth2Input) =>
  Object.entries({ 'auth.': { client_secret }, 'auth.params.': params, 'auth.headers.': headers }).flatMap(
    ([prefix, texts]) =>
      Object.entries(texts ?? {}).flatMap(([name, text]) => (text === REDACTED ? prefix + name : [])),
  );

/** Stored secrets go only to their own token URL, and a tenant cannot use the operator's to ask for another token. */
function checkKeptForToken(
  { stored, report }: Change,
  patch: EndpointPatch & { auth: OAuth2Input },
  auth: OAuth2,
  isTenant: boolean,
): void {
  if (!stored || JSON.stringify(auth) === JSON.stringify(stored.auth)) return;
  const hasMoved = auth.token_url !== oauth2Of(stored)?.token_url;
  if (!hasMoved && (!isTenant || stored.fromPortal.token_url)) return;
  const keepsKey = isTenant && stored.tls?.key && (patch.tls === undefined || patch.tls?.key === REDACTED);
  for (const field of [...keptInAuth(patch.auth), ...(keepsKey ? ['tls'] : [])])
    report(
      field,
      `The ${hasMoved ? 'token URL' : 'call for a token'} has changed, so what is stored is not kept: give it again`,
    );
}

function readTls(change: Change, given: NonNullable<EndpointPatch['tls']>): Tls | undefined {
  const tls: Tls = {};
  for (const part of ['cert', 'key', 'ca'] as const) {
    const text = given[part] && change.keeper.restore(`tls.${part}`, given[part], change.stored?.tls?.[part]);
    if (text) tls[part] = text;
  }
  return Object.keys(tls).length > 0 ? parseTls(tls, change.report) : undefined;
}

/** Whoever may change an endpoint may also read its signing secrets, so this one follows it to any URL. */
function readSignature({ stored, report }: Change, { scheme, secret: given }: Signature): Signature {
  const secret = given === REDACTED ? stored?.signature?.secret : given;
  const problem =
    secret === undefined ? `There is no stored value for ${REDACTED} to keep` : secretProblem(scheme, secret);
  if (problem) report('signature.secret', problem);
  return { scheme, secret: secret ?? '' };
}

function readCredentials(change: Change, patch: EndpointPatch, author: Author, urlFromPortal?: boolean): Credentials {
  const { stored, report } = change;
  for (const field of ['headers', 'auth', 'tls'] as const) {
    if (patch[field] === undefined) change.keeper.keep(field, stored?.[field]);
  }
  const oauth2 = patch.auth?.type === 'oauth2' ? patch.auth : undefined;
  const tokenUrl = oauth2 && readUrl(author, 'auth.token_url', oauth2.token_url, oauth2Of(stored)?.token_url, report);
  const basic = patch.auth?.type === 'basic' ? readBasic(change, patch.auth) : undefined;
  const kept = <Value>(field: 'auth' | 'tls' | 'signature', value: Value) =>
    patch[field] === null ? undefined : value;
  const keepsSecret = stored && (!patch.secret || patch.secret === stored.secret.current);
  return {
    secret: keepsSecret ? stored.secret : { current: patch.secret ?? newSecret(), previous: null, rotatedAt: 0 },
    headers:
      patch.headers === undefined
        ? (stored?.headers ?? {})
        : readHeaders(change, 'headers', patch.headers ?? {}, stored?.headers),
    auth: oauth2 && tokenUrl ? readOAuth2(change, oauth2, tokenUrl.href) : (basic ?? kept('auth', stored?.auth)),
    signature: patch.signature ? readSignature(change, patch.signature) : kept('signature', stored?.signature),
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
    source_id: stored ? stored.source_id : (patch.source ?? null),
    event_types: [...new Set(orStored(patch.event_types, stored?.event_types ?? (patch.source ? ['*'] : [])))],
    body_format: orStored(patch.body_format, stored?.body_format) ?? 'envelope',
    metadata: orStored(metadata && stringifyJson(metadata), stored?.metadata),
    max_attempts: orStored(patch.max_attempts, stored?.max_attempts),
    timeout_ms: orStored(timeout_seconds && timeout_seconds * SECOND, stored?.timeout_ms),
    backoff_initial_ms: orStored(backoff && backoff.initial_ms, stored?.backoff_initial_ms),
    backoff_max_ms: orStored(backoff && backoff.max_ms, stored?.backoff_max_ms),
    keep_response: orStored(patch.keep_response, stored?.keep_response) ?? false,
  };
}

/** Credentials in the URL become `auth`, so that they are sealed and never shown. */
function withoutUrlCredentials(patch: EndpointPatch, report: ReportProblem): EndpointPatch {
  const url = URL.parse(patch.url ?? '');
  if (!url || (!url.username && !url.password)) return patch;
  if (patch.auth) report('url', 'Holds credentials, and auth is given too. Give only one of them');
  const [username, password] = [unescape(url.username), unescape(url.password)];
  url.username = url.password = '';
  return { ...patch, url: url.href, auth: { type: 'basic', username, password } };
}

/** A new endpoint, or `stored` with the patch applied, whose `source` is an id. Throws one 422 with all that is wrong. */
export const defineEndpoint = (given: EndpointPatch, stored: EndpointDefinition | undefined, author: Author) =>
  collecting((report): EndpointDefinition => {
    const [patch, before] = [withoutUrlCredentials(given, report), stored?.settings];
    if (before && patch.tenant !== undefined && (patch.tenant ?? '') !== before.tenant)
      report('tenant', "An endpoint's tenant cannot be changed");
    if (before && patch.source !== undefined && patch.source !== before.source_id)
      report('source', "An endpoint's source cannot be changed");
    if (patch.source && patch.tenant) report('source', 'Give a source or a tenant, and not both');
    const url = readUrl(author, 'url', patch.url ?? before!.url, before?.url, report);
    const change = {
      stored: stored?.credentials,
      keeper: new StoredCredentials(before?.url, url?.href, report),
      report,
    };
    const credentials = readCredentials(change, patch, author, url?.fromPortal);
    if (credentials.auth && findHeader(credentials.headers, 'authorization'))
      report('headers', 'auth sets the Authorization header, so give only one of them');
    const oauth2 = oauth2Of(credentials);
    if (patch.auth?.type === 'oauth2' && oauth2)
      checkKeptForToken(change, { ...patch, auth: patch.auth }, oauth2, author.isTenant);
    if (oauth2 && oauth2.client_secret === undefined && !credentials.tls?.cert)
      report('auth.client_secret', 'Required unless tls has a certificate');
    const settings = readSettings(patch, before, url?.href ?? '');
    requireMayAddress(author.scopes, settings, before);
    return { settings, credentials };
  });
