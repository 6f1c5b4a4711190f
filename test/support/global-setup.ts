import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStores } from '../../apps/cli/src/local/stores.ts';
import { migrate } from '../../packages/store/src/db/migrate.ts';
import { setOddDefaults } from './odd-defaults.ts';
import { runSql } from './postgres.ts';

/** Keeps two partitions of the ring. Planning over all eight is half of what Postgres does for a short test. */
const SHORTEN_RING = `DO $$ DECLARE spare regclass; BEGIN
  DELETE FROM partition WHERE number > (SELECT min(number) + 1 FROM partition);
  FOR spare IN SELECT oid FROM pg_class WHERE relispartition AND relkind = 'r'
    AND substring(relname FROM '\\d+$')::int NOT IN (SELECT number FROM partition)
  LOOP EXECUTE format('DROP TABLE %s', spare); END LOOP;
END $$`;

/** Makes the databases that tests copy. Postgres copies only a database that nobody is connected to. */
async function createTemplates(serverUrl) {
  const urlOf = (name) => Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href;
  // Autovacuum would visit each of the hundreds of databases that finished tests leave behind, once a minute.
  await runSql(serverUrl, 'ALTER SYSTEM SET autovacuum = off');
  await runSql(serverUrl, 'SELECT pg_reload_conf()');
  if (process.env.TEST_ODD_DEFAULTS) await runSql(serverUrl, setOddDefaults('ROLE ALL'));
  await runSql(serverUrl, 'CREATE DATABASE whole_ring');
  await migrate(urlOf('whole_ring'));
  await runSql(serverUrl, 'CREATE DATABASE short_ring TEMPLATE whole_ring');
  await runSql(urlOf('short_ring'), SHORTEN_RING);
  await runSql(urlOf('short_ring'), 'VACUUM (FULL, FREEZE)');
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
  await createTemplates(stores.postgres.url).catch(async (error) => {
    await globalThis.removeTestStores();
    throw error;
  });
}
