import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';
import type { Settings } from '@sendwell/core/settings';

export const bearerToken = (req: IncomingMessage) => /^Bearer +(\S+)$/i.exec(req.headers.authorization ?? '')?.[1];

export const sameSecret = (a: string, b: string) =>
  timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', b, 'buffer'));

export const isAdminToken = ({ adminToken }: Settings, token: string | undefined) =>
  adminToken !== undefined && token !== undefined && sameSecret(token, adminToken);

export function requireAdminToken(settings: Settings, req: IncomingMessage): void {
  if (isAdminToken(settings, bearerToken(req))) return;
  const message = settings.adminToken
    ? 'Send the admin token as "Authorization: Bearer <token>"'
    : 'Closed until SENDWELL_ADMIN_TOKEN is set';
  throw new ApiError('unauthorized', message);
}
