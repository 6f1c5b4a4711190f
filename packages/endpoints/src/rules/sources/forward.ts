// What is kept of a call, and how it is passed on so that the application's own check of the provider still passes.
import { isForwardable, mergeHeaders } from '@sendwell/core/delivery/headers';
import { joinPath } from '@sendwell/core/requests/path';
import type { Signature } from '../endpoints/model.ts';
import type { StoredCall } from '../events/stored.ts';
import { describe, nameIn } from '../signatures/scheme.ts';
import { countersign } from '../signatures/sign.ts';
import { fieldsOf, idOf } from './fields.ts';
import type { IncomingCall, SourceCredentials } from './model.ts';

/** The signature's value is dropped, since it may be the secret itself. Its name stays, as providers spell it in several ways. */
export function headersToKeep(scheme: SourceCredentials['scheme'], given: Record<string, string>) {
  const isOwn = (name: string) =>
    name === 'content-encoding' || (scheme === 'standard-webhooks' && name === 'webhook-id');
  const kept = Object.entries(given).filter(([name]) => isOwn(name) || isForwardable(name));
  const signature = scheme !== 'none' && nameIn(scheme, given, describe(scheme).header);
  return Object.fromEntries(kept.map(([name, value]) => [name, name === signature ? '' : value]));
}

/** Under Standard Webhooks both signatures share one id, which must stay the provider's. */
export const webhookIdOf = ({ headers }: StoredCall, source?: Signature) =>
  source?.scheme === 'standard-webhooks' ? headers[nameIn(source.scheme, headers, 'webhook-id')] : undefined;

/** `own` is the request as it would go without a source. Its headers win, so that a caller can replace none. */
export function forwarded(
  call: StoredCall,
  own: { url: string; headers: Record<string, string>; body: Buffer },
  source: Signature | undefined,
) {
  const { method, query } = call;
  const url = joinPath(own.url, `?${query}`);
  const headers = mergeHeaders(call.headers, { ...own.headers, 'sendwell-received-at': call.received_at });
  if (!source) return { method, url, headers };

  const { scheme } = source;
  const incoming: IncomingCall = { ...call, url, body: own.body };
  const id = describe(scheme).signed?.includes('{id}') && idOf(scheme, incoming, fieldsOf(incoming));
  const signed = countersign(source, { url, headers, body: own.body }, call.headers['content-type'], id || undefined);
  const respelled = Object.entries(signed.headers).map(([name, value]) => [nameIn(scheme, call.headers, name), value]);
  const fresh = Object.fromEntries(respelled) as Record<string, string>;
  return {
    method,
    url: signed.url,
    headers: mergeHeaders(headers, scheme === 'standard-webhooks' ? { ...signed.headers, ...fresh } : fresh),
  };
}
