import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createPortalGuard } from '@sendwell/core/guard';
import { SCOPES } from '@sendwell/core/projects/scopes';
import { loadSettings, type Settings } from '@sendwell/core/settings';
import { LOOPBACK } from '../local/free-port.ts';
import { keptSecret } from '../local/kept-secret.ts';

const LOOPBACK_DESTINATIONS = '127.0.0.0/8,::1/128,localhost';

/** Everything but the stores' URLs, so that a bad setting is reported before anything is started. */
export async function loadDevSettings(
  env: NodeJS.ProcessEnv,
  dir: string,
): Promise<Omit<Settings, 'databaseUrl' | 'redisUrl'>> {
  const given = (name: string) => env[name]?.trim() || undefined;
  const apiKeyFile = join(dir, 'api-key');
  const keptApiKey = await keptSecret(apiKeyFile);
  const settings = loadSettings({
    ...env,
    DATABASE_URL: 'postgresql://',
    REDIS_URL: 'redis://',
    HOST: LOOPBACK,
    SENDWELL_SOCKET: undefined,
    SENDWELL_API_KEY: given('SENDWELL_API_KEY') ?? keptApiKey,
    SENDWELL_ADMIN_TOKEN: given('SENDWELL_ADMIN_TOKEN') ?? (await keptSecret(join(dir, 'admin-token'))),
    SENDWELL_ENCRYPTION_KEY:
      given('SENDWELL_ENCRYPTION_KEY') ??
      (await keptSecret(join(dir, 'encryption-key'), () => randomBytes(32).toString('base64'))),
    SENDWELL_ALLOW_DESTINATIONS: `${LOOPBACK_DESTINATIONS},${env.SENDWELL_ALLOW_DESTINATIONS ?? ''}`,
    // Attempts are shown in words, so the log is left to say what is wrong with Sendwell itself.
    SENDWELL_LOG_LEVEL: given('SENDWELL_LOG_LEVEL') ?? 'error',
  });
  // Another key revokes the kept one for good, so a later start without the setting needs a new one.
  if (settings.apiKey !== keptApiKey) await rm(apiKeyFile);
  return { ...settings, apiKeyScopes: SCOPES, portalGuard: createPortalGuard(LOOPBACK_DESTINATIONS.split(',')) };
}
