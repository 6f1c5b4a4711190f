import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Sendwell, SendwellAdmin } from '@sendwell/sdk/client';
import { DEFAULT_URL } from '@sendwell/sdk/transport';
import { dataFolder } from '../local/folders.ts';
import { CommandError, EXIT } from './failure.ts';
import { httpFetch } from './http-fetch.ts';

export interface ConnectionFlags {
  server?: string;
  apiKey?: string;
  adminToken?: string;
}

const CREDENTIALS = {
  apiKey: { what: 'API key', flag: '--api-key', variable: 'SENDWELL_API_KEY', file: 'api-key' },
  adminToken: { what: 'admin token', flag: '--admin-token', variable: 'SENDWELL_ADMIN_TOKEN', file: 'admin-token' },
};

/** Flags win over variables. The key that `sendwell dev` saved comes last, and is sent only to the default URL. */
export function findConnection(kind: keyof typeof CREDENTIALS, flags: ConnectionFlags, env: NodeJS.ProcessEnv) {
  const { what, flag, variable, file } = CREDENTIALS[kind];
  const url = flags.server ?? (env.SENDWELL_URL?.trim() || DEFAULT_URL);
  const kept = () => {
    const path = join(dataFolder(env), file);
    return URL.parse(url)?.origin === DEFAULT_URL && existsSync(path) ? readFileSync(path, 'utf8') : undefined;
  };
  const token = (flags[kind] ?? (env[variable]?.trim() || kept()))?.trim();
  if (!token) throw new CommandError(`No ${what}. Set ${variable} or give ${flag}`, EXIT.denied);
  return { url, token };
}

/** Someone is waiting, so a server that is down is reported within a second. */
const RETRIES = 2;

export function connect(flags: ConnectionFlags, maxRetries = RETRIES): Sendwell {
  const { url, token } = findConnection('apiKey', flags, process.env);
  return new Sendwell({ url, apiKey: token, maxRetries, fetch: httpFetch });
}

export function connectAsAdmin(flags: ConnectionFlags): SendwellAdmin {
  const { url, token } = findConnection('adminToken', flags, process.env);
  return new SendwellAdmin({ url, adminToken: token, maxRetries: RETRIES, fetch: httpFetch });
}
