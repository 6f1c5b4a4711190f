// What goes out to an endpoint: the URL, the headers and the body of one attempt.
import { headerBytes, mergeHeaders } from '@sendwell/core/delivery/headers';
import { type DecryptedClaim, type PreparedRequest, signedHeaders } from '@sendwell/core/delivery/policy';
import { joinPath } from '@sendwell/core/requests/path';
import { isTest } from '@sendwell/core/requests/test-mark';
import { dataOf, readPayload } from '../rules/events/stored.ts';
import { describe } from '../rules/signatures/scheme.ts';
import { countersign } from '../rules/signatures/sign.ts';
import { forwarded, webhookIdOf } from '../rules/sources/forward.ts';
import type { OpenEndpoint } from './cache.ts';

/** The request's own headers go over the endpoint's, and only the endpoint's secret signs. */
function headersFor(decrypted: DecryptedClaim, { credentials }: OpenEndpoint, body: Buffer, now: number) {
  const { claim, payload, secrets } = decrypted;
  const { auth } = credentials;
  // JSON is what a request gets by default, so only another type counts as its own.
  const hasOwnType = claim.content_type && claim.content_type !== 'application/json';
  const base = hasOwnType
    ? mergeHeaders(credentials.headers, { 'Content-Type': claim.content_type! })
    : credentials.headers;
  let own = mergeHeaders(base, payload.headers);
  if (auth?.type === 'basic')
    own = mergeHeaders(own, { Authorization: `Basic ${btoa(headerBytes(`${auth.username}:${auth.password}`))}` });
  const headers = signedHeaders(
    { ...decrypted, payload: { ...payload, headers: own }, secrets: { ...secrets, webhook: credentials.secret } },
    body,
    now,
  );
  if (claim.endpoint!.event_id) headers['sendwell-event-id'] = claim.endpoint!.event_id;
  if (isTest(claim)) headers['sendwell-test'] = 'true';
  return headers;
}

/** `stored` is the payload of its event, or else its own. */
export function requestTo(endpoint: OpenEndpoint, decrypted: DecryptedClaim, stored: Buffer, now: number) {
  const { claim } = decrypted;
  const { path, event_id, event_type } = claim.endpoint!;
  const { call, body: whole } = event_id ? readPayload(stored) : { call: undefined, body: stored };
  const body = event_id && !call && endpoint.body_format === 'data' ? dataOf(stored) : whole;
  const webhook_id = call && webhookIdOf(call, endpoint.source);
  const named = webhook_id ? { ...decrypted, claim: { ...claim, details: { webhook_id } } } : decrypted;
  const headers = headersFor(named, endpoint, body, now);
  const request: PreparedRequest = { url: joinPath(endpoint.url, path), method: claim.method, headers, body };
  // Only what the source has verified is signed in its provider's name.
  if (call) Object.assign(request, forwarded(call, request, endpoint.source));
  if (call && endpoint.source?.scheme === 'gitlab') request.secrets = [endpoint.source.secret];
  const { signature, auth } = endpoint.credentials;
  if (auth?.type === 'basic' && auth.password) (request.secrets ??= []).push(auth.password);
  if (signature) {
    const { id_header, type_header } = describe(signature.scheme);
    if (id_header) request.headers = mergeHeaders(request.headers, { [id_header]: headers['webhook-id']! });
    if (type_header && event_type) request.headers = mergeHeaders(request.headers, { [type_header]: event_type });
    const signed = countersign(signature, request, claim.content_type);
    request.url = signed.url;
    request.headers = mergeHeaders(request.headers, signed.headers);
  }
  return request;
}
