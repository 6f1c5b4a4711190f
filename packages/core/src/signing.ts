import { createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { DAY } from './time.ts';

const ROTATION_OVERLAP_MS = DAY;

const PREFIX = 'whsec_';

export interface RotatingSecret {
  current: string;
  previous: string | null;
  rotatedAt: number;
}

/** Kept as one sealed JSON document for each project. An add-on may have members of its own in it. */
export interface ProjectSecrets {
  /** Where alerts go. A URL such as Slack's is itself the credential. */
  alert_url?: string;
  webhook: RotatingSecret;
  assertion: RotatingSecret;
}

export const newSecret = () => PREFIX + randomBytes(32).toString('base64');

export const newProjectSecrets = (): ProjectSecrets => ({
  webhook: { current: newSecret(), previous: null, rotatedAt: 0 },
  assertion: { current: newSecret(), previous: null, rotatedAt: 0 },
});

/** The replaced secret, for as long as it still signs. */
const overlappingSecret = (secret: RotatingSecret, now: number) =>
  now < secret.rotatedAt + ROTATION_OVERLAP_MS ? secret.previous : null;

/** The secrets that sign now, as the API shows them. */
export const viewSecretPair = (secret: RotatingSecret, now: number) => ({
  current: secret.current,
  previous: overlappingSecret(secret, now),
});

export const rotateSecret = (secret: RotatingSecret, now: number, next = newSecret()): RotatingSecret => ({
  current: next,
  previous: secret.current,
  rotatedAt: now,
});

export const sameSecret = (a: string, b: string) =>
  timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'));

export const secretBytes = (secret: string) => Buffer.from(secret.slice(PREFIX.length), 'base64');

/** An assertion has one signature, so the old secret goes on signing while verifiers add the new. */
export const assertionKey = (secret: RotatingSecret, now: number) =>
  secretBytes(overlappingSecret(secret, now) ?? secret.current);

/** The Standard Webhooks headers, with a signature for each secret that signs now. */
export function webhookHeaders(secret: RotatingSecret, id: string, body: Uint8Array, now: number) {
  const timestamp = String(Math.floor(now / 1000));
  const sign = (key: string) =>
    `v1,${createHmac('sha256', secretBytes(key)).update(`${id}.${timestamp}.`).update(body).digest('base64')}`;
  const previous = overlappingSecret(secret, now);
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': previous ? `${sign(secret.current)} ${sign(previous)}` : sign(secret.current),
  };
}
