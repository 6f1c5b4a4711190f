// The OAuth2 client-credentials grant of RFC 6749, section 4.4.
import { KB } from '@sendwell/core/bytes';
import type { OAuth2 } from '@sendwell/core/endpoints/model';
import { SECOND } from '@sendwell/core/time';
import { z } from 'zod';
import type { ConnectionProfile, Failure, Response } from '../http/exchange.ts';
import type { Sender } from '../http/sender.ts';

const TIMEOUT_MS = 10 * SECOND;
const MAX_RESPONSE_BYTES = 64 * KB;

/** Servers must accept the client's credentials in a Basic header, but many take them only in the body. */
export type AuthStyle = 'header' | 'body';

export type Grant = { token: string; lifetimeMs: number | undefined; failure?: undefined } | { failure: Failure };

const grantBody = z.object({
  access_token: z.string().regex(/^[!-~]{1,16384}$/),
  // Some servers give it as text.
  expires_in: z.coerce.number().positive().optional().catch(undefined),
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

function formOf({ client_id, client_secret, scope, audience }: OAuth2, style: AuthStyle) {
  const headers: Record<string, string> = {
    'Content-Type': 'application/x-www-form-urlencoded',
    Accept: 'application/json',
  };
  if (style === 'header')
    headers.Authorization = `Basic ${btoa(`${formEncode(client_id)}:${formEncode(client_secret)}`)}`;
  const form = new URLSearchParams({
    grant_type: 'client_credentials',
    ...(scope && { scope }),
    ...(audience && { audience }),
    ...(style === 'body' && { client_id, client_secret }),
  });
  return { headers, body: Buffer.from(form.toString()) };
}

const noToken = (why: string): Grant => ({ failure: { type: 'no-token', message: `No OAuth2 token: ${why}` } });

/** Asks for a token. `isRefused` means that the server may take the credentials in the other style. */
export async function requestToken(
  sender: Sender,
  auth: OAuth2,
  style: AuthStyle,
  profile: ConnectionProfile | undefined,
): Promise<Grant & { isRefused?: boolean }> {
  const { response, failure } = await sender.send({
    url: auth.token_url,
    method: 'POST',
    ...formOf(auth, style),
    timeoutMs: TIMEOUT_MS,
    keepBytes: () => MAX_RESPONSE_BYTES,
    profile,
  });
  if (!response) return failure.type === 'aborted' || failure.type === 'local' ? { failure } : noToken(failure.message);
  const grant = response.status < 300 ? readBody(grantBody, response) : undefined;
  if (grant) return { token: grant.access_token, lifetimeMs: grant.expires_in && grant.expires_in * SECOND };
  const code = readBody(errorBody, response)?.error;
  const detail = code && !code.includes(auth.client_secret) ? ` (${code})` : '';
  const lack = response.status < 300 ? ' with no usable access_token' : '';
  return {
    ...noToken(`The token URL answered HTTP ${response.status}${lack}${detail}`),
    isRefused: [400, 401, 403].includes(response.status),
  };
}
