import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStores } from '../../apps/cli/src/local/stores.ts';

/** Starts one Postgres and one Redis for the whole run. Each test makes its own database in them. */
export default async function globalSetup() {
  const dir = await mkdtemp(join(tmpdir(), 'sendwell-test-'));
  const stores = await startStores({ dir, throwaway: true, onProgress: console.error });
  process.env.TEST_DATABASE_URL = stores.postgres.url;
  process.env.TEST_REDIS_URL = stores.redis.url;
  globalThis.removeTestStores = async () => {
    await stores.stop();
    await rm(dir, { recursive: true, force: true });
  };
}
