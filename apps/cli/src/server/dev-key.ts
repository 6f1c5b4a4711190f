import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '@sendwell/core/settings';
import type { Store } from '@sendwell/store/db/store';
import { ensureDefaultKey, findLiveKeys } from '@sendwell/store/projects/api-keys';
import { keptSecret } from '../local/kept-secret.ts';

/** The key to show. If it was revoked or its project was deleted, a new one takes its place. */
export async function workingApiKey(store: Store, settings: Settings, dir: string): Promise<string> {
  const [live] = await findLiveKeys(store.db, [settings.apiKey!]);
  if (live) return settings.apiKey!;
  const file = join(dir, 'api-key');
  // The file is there unless the key came from the setting.
  const old = existsSync(file) ? 'The API key of the last start' : 'SENDWELL_API_KEY';
  await rm(file, { force: true });
  const key = await keptSecret(file);
  await ensureDefaultKey(store, key, settings.apiKeyScopes);
  console.log(`${old} was revoked, or its project was deleted. Use the new key below.`);
  return key;
}
