import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const isRoot = () => process.getuid?.() === 0;

/** Where `sendwell dev` keeps its databases and keys. */
export function dataFolder(env: NodeJS.ProcessEnv): string {
  const chosen = env.SENDWELL_DATA_DIR?.trim();
  if (chosen) return resolve(chosen.replace(/^~(?=\/|$)/, homedir));
  return resolve(env.XDG_DATA_HOME || join(homedir(), '.local/share'), 'sendwell');
}

/** Where fetched programs are kept. Not in root's home, which is closed to the user that Postgres then runs as. */
export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return resolve(isRoot() ? '/var/cache' : env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sendwell');
}
