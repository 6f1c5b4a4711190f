import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';
import type { Settings } from '@sendwell/core/settings';
import { sameSecret } from '@sendwell/core/signing';

export const bearerToken = (req: IncomingMessage) => /^Bearer +(\S+)$/i.exec(req.headers.authorization ?? '')?.[1];

export const isAdminToken = ({ adminToken }: Settings, token: string | undefined) =>
  adminToken !== undefined && token !== undefined && sameSecret(token, adminToken);

export function requireAdminToken(settings: Settings, req: IncomingMessage): void {
  if (isAdminToken(settings, bearerToken(req))) return;
  const message = settings.adminToken
    ? 'Send the admin token as "Authorization: Bearer <token>"'
    : 'Closed until SENDWELL_ADMIN_TOKEN is set';
  throw new ApiError('unauthorized', message);
}
