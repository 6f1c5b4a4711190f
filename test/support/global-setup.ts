import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { startStores } from '../../apps/cli/src/local/stores.ts';
import { migrate } from '../../packages/store/src/db/migrate.ts';
import { setOddDefaults } from './odd-defaults.ts';

const MIGRATED = 'migrated';

/** Makes the database that tests copy. Postgres copies only a database that nobody is connected to. */
async function createTemplate(serverUrl) {
  const admin = new pg.Client(serverUrl);
  await admin.connect();
  if (process.env.TEST_ODD_DEFAULTS) await admin.query(setOddDefaults('ROLE ALL'));
  await admin.query(`CREATE DATABASE ${MIGRATED}`).finally(() => admin.end());
  await migrate(Object.assign(new URL(serverUrl), { pathname: `/${MIGRATED}` }).href);
}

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
  await createTemplate(stores.postgres.url).catch(async (error) => {
    await globalThis.removeTestStores();
    throw error;
  });
  process.env.TEST_MIGRATED_DATABASE = MIGRATED;
}
