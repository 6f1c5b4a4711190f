import { Outbox, outboxTableSql } from '@sendwell/sdk/index';
import { migrate } from '@sendwell/store/db/migrate';
import pg from 'pg';
import { inTransaction } from '../support/outbox.ts';
import { createSchemaOwner, holdTransaction, runSql } from '../support/postgres.ts';
import { startPgBouncer } from '../support/servers.ts';
import { createDatabase, withSystem } from '../support/system.ts';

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

test.concurrent('in transaction mode, the outbox tells a transaction from the pool on one shared connection', () =>
  withPooler({ pool_mode: 'transaction', default_pool_size: 1 }, async (url) => {
    const [pool, table] = [new pg.Pool({ connectionString: url }), 'hooks.outbox'];
    const add = (on) => new Outbox(on, { table }).requests.create({ url: 'https://example.com' });
    try {
      await pool.query(outboxTableSql({ table }));
      await inTransaction(pool, add);
      await expect(add(pool)).rejects.toThrow('open transaction');
      expect((await pool.query(`SELECT FROM ${table}`)).rowCount).toBe(1);
    } finally {
      await pool.end();
    }
  }),
);
