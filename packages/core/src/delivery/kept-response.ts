import { KB } from '../bytes.ts';
import type { Keyring } from '../keyring.ts';
import { openPayload, sealPayload } from './payload.ts';

export const MAX_KEPT_RESPONSE_BYTES = 64 * KB;

/** The last response to a request that has `keep_response`. */
export interface KeptResponse {
  status: number;
  headers: Record<string, string>;
  body: Buffer;
  truncated: boolean;
}

// It is stored in the format of a payload.
export const sealResponse = (keyring: Keyring, projectId: string, { headers, body, ...rest }: KeptResponse) =>
  sealPayload(keyring, projectId, { headers, body, secrets: rest });

export function openResponse(keyring: Keyring, projectId: string, sealed: Uint8Array): KeptResponse {
  const { headers, body, secrets } = openPayload(keyring, projectId, sealed);
  return { ...(secrets as Pick<KeptResponse, 'status' | 'truncated'>), headers, body };
}

export const viewResponse = ({ status, headers, body, truncated }: KeptResponse) => ({
  status,
  headers,
  body_base64: body.toString('base64'),
  truncated,
});
