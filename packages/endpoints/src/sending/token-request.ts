// The OAuth2 client-credentials grant of RFC 6749, section 4.4.
import { KB } from '@sendwell/core/bytes';
import type { ConnectionProfile, Failure, Response, Sender } from '@sendwell/core/delivery/exchange';
import { findHeader, mergeHeaders } from '@sendwell/core/delivery/headers';
import { readRetryAfter } from '@sendwell/core/delivery/retry-after';
import { SECOND } from '@sendwell/core/time';
import { z } from 'zod';
import type { OAuth2 } from '../rules/endpoints/model.ts';

const TIMEOUT_MS = 10 * SECOND;
const MAX_RESPONSE_BYTES = 64 * KB;

/**
 * How the client names itself. Servers must accept a Basic header whose parts are form-encoded, but many take the
 * credentials only in the body, or do not decode them.
 */
export type AuthStyle = 'basic' | 'body' | 'plain-basic';

export interface NoGrant {
  failure: Failure;
  retryAfterMs?: number;
  /** Set if the server may take the credentials in another style. The higher, the more its answer says. */
  refusal?: number;
}

export type Grant = { token: string; lifeMs: number | undefined; style: AuthStyle; failure?: undefined } | NoGrant;

const grantBody = z.object({
  access_token: z.string().regex(/^[!-~]{1,16384}$/),
  // Some servers give it as text.
  expires_in: z
    .union([z.number(), z.string().trim().min(1).transform(Number).pipe(z.number())])
    .optional()
    .catch(undefined),
});

/** Only the code is shown, and only if it looks like one, because the rest of a response may echo a secret. */
const errorBody = z.object({ error: z.string().regex(/^[a-z_]{1,40}$/) });

function readBody<Schema extends z.ZodType>(schema: Schema, { body, decompressed }: Response) {
  try {
    return schema.parse(JSON.parse((decompressed ?? body).toString()));
  } catch {
    return undefined;
  }
}

const formEncode = (text: string) => new URLSearchParams({ text }).toString().slice('text='.length);

function stylesFor({ client_id, client_secret, headers = {} }: OAuth2): AuthStyle[] {
  if (!client_secret || findHeader(headers, 'authorization')) return ['body'];
  const needsEncoding = [client_id, client_secret].some((part) => formEncode(part) !== part);
  return needsEncoding ? ['basic', 'body', 'plain-basic'] : ['basic', 'body'];
}

function formOf({ client_id, client_secret, scope, audience, params, headers: own = {} }: OAuth2, style: AuthStyle) {
  const headers = mergeHeaders(
    { 'Content-Type': 'application/x-www-form-urlencoded', Accept: 'application/json' },
    own,
  );
  if (style !== 'body') {
    const parts = [client_id, client_secret!].map((part) => (style === 'basic' ? formEncode(part) : part));
    headers.Authorization = `Basic ${Buffer.from(parts.join(':')).toString('base64')}`;
  }
  const form = new URLSearchParams({
    grant_type: 'client_credentials',
    ...(scope && { scope }),
    ...(audience && { audience }),
    ...(style === 'body' && { client_id, ...(client_secret && { client_secret }) }),
    ...params,
  });
  return { headers, body: Buffer.from(form.toString()) };
}

export const noToken = (why: string): Failure => ({ type: 'no-token', message: `No OAuth2 token: ${why}` });

/** A server gives these for a style that it does not know. Any other code shows that it knew the client. */
const VAGUE_CODES = [undefined, 'invalid_request', 'unauthorized_client', 'invalid_client'];

function readRefusal(response: Response, auth: OAuth2): NoGrant {
  const { status, headers } = response;
  const code = readBody(errorBody, response)?.error;
  const secrets = [auth.client_secret, ...Object.values(auth.params ?? {}), ...Object.values(auth.headers ?? {})];
  const isEcho = secrets.some((secret) => secret && (secret.length < 8 ? code === secret : code?.includes(secret)));
  const lack = status < 300 ? ' with no usable access_token' : '';
  const failure = noToken(`The token URL answered HTTP ${status}${lack}${code && !isEcho ? ` (${code})` : ''}`);
  const retryAfterMs = readRetryAfter(headers['retry-after'], Date.now()).retry_after_delay_ms;
  if (retryAfterMs) return { failure, retryAfterMs };
  if (status >= 300 && ![400, 401, 403].includes(status)) return { failure };
  return { failure, refusal: VAGUE_CODES.includes(code) ? VAGUE_CODES.indexOf(code) : VAGUE_CODES.length };
}

async function ask(
  sender: Sender,
  auth: OAuth2,
  style: AuthStyle,
  profile: ConnectionProfile | undefined,
): Promise<Grant> {
  const { response, failure } = await sender.send({
    url: auth.token_url,
    method: 'POST',
    ...formOf(auth, style),
    timeoutMs: TIMEOUT_MS,
    keepBytes: () => MAX_RESPONSE_BYTES,
    profile,
  });
  if (!response) return { failure: ['aborted', 'local'].includes(failure.type) ? failure : noToken(failure.message) };
  const grant = response.status < 300 ? readBody(grantBody, response) : undefined;
  if (!grant) return readRefusal(response, auth);
  return { token: grant.access_token, lifeMs: grant.expires_in && grant.expires_in * SECOND, style };
}

/** Asks for a token in the style that is known to work, or else in each until one does. */
export async function requestToken(
  sender: Sender,
  auth: OAuth2,
  known: AuthStyle | undefined,
  profile: ConnectionProfile | undefined,
): Promise<Grant> {
  let clearest: NoGrant | undefined;
  for (const style of known ? [known] : stylesFor(auth)) {
    const grant = await ask(sender, auth, style, profile);
    if (!grant.failure || grant.retryAfterMs) return grant;
    if (grant.refusal === undefined && !clearest) return grant;
    if (!clearest || (grant.refusal ?? -1) > clearest.refusal!) clearest = grant;
  }
  return clearest!;
}
