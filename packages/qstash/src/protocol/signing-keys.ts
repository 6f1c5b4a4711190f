import { randomBytes } from 'node:crypto';
import type { ProjectSecrets } from '@sendwell/core/signing';

const newKey = () => `sig_${randomBytes(24).toString('base64url')}`;

export const newSigningKeys = () => ({ qstash: { current: newKey(), next: newKey() } });

export const signingKeysOf = (secrets: ProjectSecrets) =>
  (secrets as ProjectSecrets & ReturnType<typeof newSigningKeys>).qstash;

/** Receivers already hold the next key, so it can sign at once. */
export const promoteNext = (secrets: ProjectSecrets) => ({
  ...secrets,
  qstash: { current: signingKeysOf(secrets).next, next: newKey() },
});
