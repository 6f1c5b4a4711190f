import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { startPostgres } from '@sendwell/cli/local/postgres';
import { DAY } from '@sendwell/core/time';
import { migrate } from '@sendwell/store/db/migrate';
import { CURRENT_PARTITION } from '@sendwell/store/engine/work-sql';
import { rotatePartitions } from '@sendwell/store/retention/partitions';
import { runSql } from '../support/postgres.ts';
import { emptyExpired, passDays } from '../support/storage.ts';
import { createDatabase, withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const dir = mkdtempSync(join(tmpdir(), 'sendwell-ring-'));
afterAll(() => rmSync(dir, { recursive: true }));

const FILES = `SELECT relname, relfilenode FROM pg_class WHERE relname ~ '^(record|outcome|attempt|event)_\\d+$'`;

test.concurrent.each([
  [3, 8],
  [9, 11],
])('%i partitions of any numbers join a ring of %i, in their order and with their files', async (count, size) => {
  const [url, folder] = [await createDatabase(), join(dir, `before-${count}`)];
  cpSync('prisma/migrations', folder, { recursive: true, filter: (path) => !basename(path).startsWith('20270105') });
  await migrate(url, { folder });
  // The last one is prepared but not started, and the clock was set back before the one before it started.
  const last = 40 + count;
  await runSql(
    url,
    `SELECT add_partition(n) FROM generate_series(40, ${last}) AS n;
     UPDATE partition SET started_at = now() - (100 - number % ${last - 1}) * interval '1 day' WHERE number < ${last}`,
  );
  const before = await runSql(url, FILES);
  await migrate(url);

  expect(await runSql(url, FILES)).toEqual(expect.arrayContaining(before));
  expect(await runSql(url, FILES)).toHaveLength(size * 4);
  const started = await runSql(url, 'SELECT number FROM partition WHERE started_at IS NOT NULL ORDER BY started_at');
  expect(started.map(({ number }) => number)).toEqual([1, ...Array.from({ length: count }, (_, n) => 40 + n)]);
  expect(await runSql(url, `SELECT ${CURRENT_PARTITION} AS number`)).toEqual([{ number: last - 1 }]);
});

const WITHOUT_IDENTITY = `
  SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
    AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`;

async function subscribe(url) {
  const copy = Object.assign(new URL(url), { pathname: '/copy' }).href;
  await runSql(Object.assign(new URL(url), { pathname: '/template1' }).href, 'CREATE DATABASE copy TEMPLATE postgres');
  await runSql(url, `SELECT pg_create_logical_replication_slot('copy', 'pgoutput')`);
  await runSql(
    copy,
    `CREATE SUBSCRIPTION copy CONNECTION '${url}' PUBLICATION everything WITH (create_slot = false, copy_data = false)`,
  );
  return copy;
}

async function goRound(system, copy) {
  const [db, receiver] = [system.api.store.db, await system.receiver()];
  await system.sql(`
    CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''No DDL''; END';
    CREATE EVENT TRIGGER refuse ON ddl_command_start EXECUTE FUNCTION refuse()`);
  await system.get('/readyz').expect(200);
  await system.send({ url: receiver.url, delay: '3000d' });
  for (let turn = 0; turn < 10; turn++) {
    await system.reaches(await system.send({ url: receiver.url }), 'succeeded');
    await passDays(system, 5.01);
    await rotatePartitions(db, 30 * DAY);
    await emptyExpired(db, new Date(Date.now() - 30 * DAY));
  }
  const PLACED = 'SELECT id, partition, status FROM delivery ORDER BY id';
  const placed = await system.sql(PLACED);
  expect(placed.map(({ partition }) => partition)).toEqual([8, 5, 6, 7, 8, 1, 2]);
  await until(async () => (expect(await runSql(copy, PLACED)).toEqual(placed), true));
  expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
}

test.concurrent(
  'the subscriber of a publication of all tables keeps up while the ring goes round',
  async () => {
    const postgres = await startPostgres({ dir: join(dir, 'postgres'), throwaway: true });
    try {
      await runSql(postgres.url, 'ALTER SYSTEM SET wal_level = logical');
      await postgres.restart();
      await runSql(postgres.url, 'CREATE PUBLICATION everything FOR ALL TABLES');
      await migrate(postgres.url);
      // Postgres refuses to update or delete the rows of such a table once it is published.
      expect(await runSql(postgres.url, WITHOUT_IDENTITY)).toEqual([]);
      const copy = await subscribe(postgres.url);
      await withSystem({ env: { DATABASE_URL: postgres.url } }, (system) => goRound(system, copy));
    } finally {
      await postgres.stop();
    }
  },
  90_000,
);
