import { secretBytes } from '@sendwell/core/signing';

/** One `whsec_...` secret, a comma list, or an array. Empty members are skipped, so `[current, previous]` works. */
export type Secrets = string | undefined | readonly (string | null | undefined)[];

export interface VerifyOptions {
  /** A request passes if any one of them signed it. */
  secrets: Secrets;
  /** How far the sender's clock may be from ours. Default 300 for a delivery, and 5 past a job assertion's expiry. */
  toleranceSeconds?: number;
}

const SECRET = /^whsec_[A-Za-z0-9+/]{22,}={0,2}$/;

/** Throws rather than verify with no key, or with a key so short that anyone could sign. */
export function secretsOf(secrets: Secrets): string[] {
  const given = [secrets].flat().flatMap((list) => list?.split(/[\s,]+/).filter(Boolean) ?? []);
  if (given.length === 0) throw new TypeError('No signing secret was given. GET /v1/signing-secrets shows them');
  if (!given.every((secret) => SECRET.test(secret))) {
    throw new TypeError('A signing secret is whsec_ and then base64, as GET /v1/signing-secrets shows it');
  }
  return given;
}

export const keysOf = (secrets: Secrets): Uint8Array[] => secretsOf(secrets).map(secretBytes);
