import { redactEchoes } from '@sendwell/core/delivery/excerpt';
import type { Response } from '@sendwell/core/delivery/exchange';
import { type KeptResponse, MAX_KEPT_RESPONSE_BYTES } from '@sendwell/core/delivery/kept-response';
import type { PreparedRequest } from '@sendwell/core/delivery/policy';
import { secretsOf } from './outcome.ts';

/** One byte more than is kept, which tells whether the body was longer. */
export const BYTES_TO_READ = MAX_KEPT_RESPONSE_BYTES + 1;

/** These hold no credentials, and a response repeats their values as a matter of course. */
const DESCRIPTIVE_HEADER = /^(accept(-.*)?|content-.*|cache-control|user-agent)$/i;

/** A response as it is stored. Callers may never read a request's header values, so echoes of them are redacted. */
export function keepResponse(response: Response, prepared: PreparedRequest): KeptResponse {
  const sent = Object.entries(prepared.headers).filter(([name]) => !DESCRIPTIVE_HEADER.test(name));
  const secrets = secretsOf({ ...prepared, headers: Object.fromEntries(sent) }).concat(
    response.proxyAuthorization ?? [],
  );

  const { decompressed } = response;
  const body = decompressed ?? response.body;
  const redacted = redactEchoes(body, secrets, MAX_KEPT_RESPONSE_BYTES);

  const headers = Object.entries(response.headers)
    .filter(([name]) => !decompressed || (name !== 'content-encoding' && name !== 'content-length'))
    .map(([name, value]) => {
      const bytes = Buffer.from([value].flat().join(', '), 'latin1');
      return [name, redactEchoes(bytes, secrets, bytes.length).toString()] as const;
    });
  return {
    status: response.status,
    headers: Object.fromEntries(headers),
    body: redacted.subarray(0, MAX_KEPT_RESPONSE_BYTES),
    truncated: response.cut !== undefined || Math.max(body.length, redacted.length) > MAX_KEPT_RESPONSE_BYTES,
  };
}
