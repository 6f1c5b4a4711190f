import { migrate } from '@sendwell/store/migrate';
import { createSchemaOwner, holdTransaction, runSql } from './support/postgres.ts';
import { startPgBouncer } from './support/servers.ts';
import { createDatabase, withSystem } from './support/system.ts';

async function withPooler(settings, work) {
  const pooler = await startPgBouncer(await createSchemaOwner(await createDatabase(), 'hooks'), settings);
  await work(pooler.url).finally(pooler.close);
}

const CHANGED_SETTINGS = `SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'`;

test.concurrent('session mode works, on a role that owns only its schema', () =>
  withPooler({ pool_mode: 'session', default_pool_size: 40 }, async (url) => {
    await withSystem({ env: { DATABASE_URL: `${url}?schema=hooks` } }, async (system) => {
      const receiver = await system.receiver();
      const ids = await Promise.all(Array.from({ length: 30 }, () => system.send({ url: receiver.url })));
      for (const id of ids) await system.reaches(id, 'succeeded');
      expect(receiver.arrivals).toHaveLength(30);
      await system.admin.get('/v1/admin/projects').expect(200);
    });
    expect(await runSql(url, CHANGED_SETTINGS)).toEqual([]);
    await expect(migrate(`${url}?options=-c%20search_path%3Dhooks`)).rejects.toThrow('use schema=NAME');
  }),
);

test.concurrent.each([
  ['transaction', 1, 0],
  ['transaction', 3, 0],
  ['transaction', 2, 1],
  ['transaction', 3, 1],
  ['statement', 1, 0],
])('%s mode with %i connections and server_round_robin=%i is refused before any SET', (pool_mode, size, rotates) =>
  withPooler({ pool_mode, default_pool_size: size, server_round_robin: rotates }, async (url) => {
    if (size > 1) {
      const openAll = await Promise.all(Array.from({ length: size }, () => holdTransaction(url, 'SELECT 1')));
      for (const end of openAll) await end();
    }
    await expect(migrate(`${url}?schema=hooks`)).rejects.toThrow(/transaction or statement mode.* direct URL/);
    for (let each = 0; each < size; each++) expect(await runSql(url, CHANGED_SETTINGS)).toEqual([]);
  }),
);
