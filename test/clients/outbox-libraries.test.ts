import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { PrismaPg } from '@prisma/adapter-pg';
import { Outbox, outboxTableSql } from '@sendwell/sdk/index';
import { PrismaClient } from '@sendwell/store/generated/client';
import { drizzle } from 'drizzle-orm/node-postgres';
import { drizzle as drizzleOnPostgresJs } from 'drizzle-orm/postgres-js';
import knex from 'knex';
import pg from 'pg';
import postgres from 'postgres';
import { DataSource } from 'typeorm';
import { inTransaction, outboxProject } from '../support/outbox.ts';
import { createDatabase, startSystem } from '../support/system.ts';

let system, url, pool;
beforeAll(async () => {
  [system, url] = await Promise.all([startSystem(), createDatabase()]);
  pool = new pg.Pool({ connectionString: url });
});
afterAll(() => Promise.all([system.close(), pool.end()]));

const PATIENT = { maxWait: 20_000, timeout: 20_000 };
const transaction = (root, work) => root.transaction(work);

/** How each library connects, runs a transaction and closes. */
const LIBRARIES = {
  pg: [() => new pg.Pool({ connectionString: url }), inTransaction, (root) => root.end()],
  Prisma: [
    () => new PrismaClient({ adapter: new PrismaPg(url) }),
    (root, work) => root.$transaction(work, PATIENT),
    (root) => root.$disconnect(),
  ],
  TypeORM: [
    () => new DataSource({ type: 'postgres', url, driver: pg }).initialize(),
    transaction,
    (root) => root.destroy(),
  ],
  Knex: [() => knex({ client: 'pg', connection: url }), transaction, (root) => root.destroy()],
  'postgres.js': [() => postgres(url), (root, work) => root.begin(work), (root) => root.end()],
  'Drizzle on pg': [() => drizzle(url), transaction, (root) => root.$client.end()],
  'Drizzle on postgres.js': [() => drizzleOnPostgresJs(url), transaction, (root) => root.$client.end()],
};

test.concurrent.each(Object.keys(LIBRARIES))(
  '%s: a commit sends, a rollback does not, and the pool is refused',
  async (name) => {
    const [connect, run, close] = LIBRARIES[name];
    const [root, shop, receiver] = await Promise.all([connect(), outboxProject(system, pool), system.receiver()]);
    const body = { text: `? $1 :a '"\\ Zoë` };
    const add = (on, path) => new Outbox(on, shop).requests.create({ url: `${receiver.url}/${path}`, body });
    try {
      await run(root, (tx) => add(tx, 'committed'));
      const undone = run(root, (tx) => add(tx, 'undone').then(() => Promise.reject(new Error('No stock'))));
      await expect(undone).rejects.toThrow('No stock');
      await expect(run(root, () => add(root, 'outside'))).rejects.toThrow(/^The outbox needs an open transaction/);
    } finally {
      await close(root);
    }
    await shop.relayUntil(shop.drained);
    expect(await shop.accepted()).toEqual(['committed']);
    expect(JSON.parse((await receiver.received())[0].text)).toEqual(body);
  },
);

test.concurrent('a client writes no row before BEGIN, or if its transaction ends during the call', async () => {
  await pool.query(outboxTableSql());
  const client = await pool.connect();
  const add = (on) => new Outbox(on).requests.create({ url: 'https://example.com' });
  await expect(add(client)).rejects.toThrow('open transaction');
  await client.query('BEGIN');
  const rollsBackAfter = (text, values) => client.query(text, values).then(() => client.query('ROLLBACK'));
  await expect(add(rollsBackAfter)).rejects.toThrow('open transaction');
  client.release();
  expect((await pool.query('SELECT FROM sendwell_outbox')).rowCount).toBe(0);
});

test.concurrent("other errors stay the library's own", async () => {
  const outbox = new Outbox(drizzle(pool), { table: 'missing' });
  await expect(outbox.requests.create({ url: 'https://example.com' })).rejects.toMatchObject({
    cause: { code: '42P01' },
  });
  expect(() => new Outbox({})).toThrow('Give the outbox');
  expect(() => new Outbox(pool, { table: 'a"; DROP TABLE b' })).toThrow('letters, digits');
});

test.concurrent("the SDK's types take each library's transaction", async () => {
  const flags =
    '--ignoreConfig --noEmit --strict --module nodenext --types node --skipLibCheck --allowImportingTsExtensions';
  const args = ['node_modules/typescript/bin/tsc', ...flags.split(' '), 'packages/sdk/test/outbox-types.ts'];
  const { stdout, code } = await promisify(execFile)(process.execPath, args).catch((error) => error);
  expect([stdout, code]).toEqual(['', undefined]);
});
