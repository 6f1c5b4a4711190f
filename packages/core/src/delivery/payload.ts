import type { Keyring } from '../keyring.ts';

/** The secret part of a delivery. */
export interface Payload {
  headers: Record<string, string>;
  body: Buffer;
  /** Secrets that only this kind's policy understands. */
  secrets?: unknown;
}

// Before sealing: length of the JSON (4 bytes) | JSON of headers and secrets, if there are any | body.
const LENGTH_BYTES = 4;

export function sealPayload(
  keyring: Keyring,
  projectId: string,
  { headers, secrets, body = '' }: Partial<Omit<Payload, 'body'>> & { body?: Buffer | string },
): Buffer {
  const json = headers || secrets ? JSON.stringify({ headers, secrets }) : '';
  const bodyStart = LENGTH_BYTES + Buffer.byteLength(json);
  const plain = Buffer.allocUnsafe(bodyStart + Buffer.byteLength(body));
  plain.writeUInt32BE(bodyStart - LENGTH_BYTES);
  if (json) plain.write(json, LENGTH_BYTES);
  if (typeof body === 'string') plain.write(body, bodyStart);
  else body.copy(plain, bodyStart);
  return keyring.seal(plain, projectId);
}

/** Stored for a request of an event, unless it has headers of its own. */
export const NO_PAYLOAD = Buffer.alloc(0);

export function openPayload(keyring: Keyring, projectId: string, sealed: Uint8Array): Payload {
  if (sealed.length === 0) return { headers: {}, body: NO_PAYLOAD };
  const plain = keyring.open(sealed, projectId);
  const bodyStart = LENGTH_BYTES + plain.readUInt32BE();
  const json = plain.toString('utf8', LENGTH_BYTES, bodyStart);
  const { headers = {}, secrets } = (json ? JSON.parse(json) : {}) as Partial<Payload>;
  return { headers, secrets, body: plain.subarray(bodyStart) };
}
