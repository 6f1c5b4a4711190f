import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { migrate } from '@sendwell/store/db/migrate';
import { splitStatements } from '@sendwell/store/db/migrations/scripts';
import fc from 'fast-check';
import { holdTransaction, runSql } from '../support/postgres.ts';
import { createDatabase } from '../support/system.ts';
import { until } from '../support/until.ts';

const root = mkdtempSync(join(tmpdir(), 'sendwell-migrations-'));
afterAll(() => rmSync(root, { recursive: true }));

const ITEMS = { '1_items': 'CREATE TABLE item (n integer); INSERT INTO item VALUES (1), (2)' };
const INDEXED = {
  ...ITEMS,
  '2_index': '-- sendwell:no-transaction\nCREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS item_n ON item (n);',
};

/** Starts to migrate with these scripts. `lines` holds the progress so far, and `says` waits for a line. */
function start(url, scripts) {
  const folder = mkdtempSync(join(root, 'set-'));
  for (const [name, script] of Object.entries(scripts)) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'migration.sql'), script);
  }
  const lines = [];
  const says = (pattern) => until(() => lines.some((line) => pattern.test(line)));
  return Object.assign(migrate(url, { folder, onProgress: (line) => lines.push(line) }), { lines, says });
}

async function databaseWith(scripts) {
  const url = await createDatabase();
  await start(url, scripts);
  return url;
}

const indexesOf = (url, table) =>
  runSql(
    url,
    `SELECT indexrelid::regclass::text AS name, indisvalid FROM pg_index WHERE indrelid = '${table}'::regclass`,
  );
const BUILDERS = `FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'virtualxid'`;
const buildIsWaiting = (url) => until(async () => (await runSql(url, `SELECT ${BUILDERS}`)).length > 0);

test.concurrent('pending migrations apply all or not at all', async () => {
  const url = await databaseWith(ITEMS);
  const scripts = { ...ITEMS, '2_more': 'INSERT INTO item VALUES (3)', '3_last': 'SELECT 1 / 0' };
  await expect(start(url, scripts)).rejects.toThrow('Migration 3_last failed and was rolled back: division by zero');
  expect(await runSql(url, 'SELECT n FROM item')).toHaveLength(2);

  expect(await start(url, { ...scripts, '3_last': 'SELECT 1' })).toEqual(['2_more', '3_last']);
  expect(await runSql(url, 'SELECT n FROM item')).toHaveLength(3);
});

test.concurrent("a migration outlasts the database's statement timeout, and reports as it goes", async () => {
  const url = await databaseWith(ITEMS);
  await runSql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET statement_timeout = '1s'`);
  const running = start(url, {
    ...ITEMS,
    '2_copy': `DROP TABLE IF EXISTS absent; DO $$ BEGIN
      RAISE NOTICE 'Copied % rows', 5;
      WHILE NOT EXISTS (SELECT FROM item WHERE n = 3) LOOP PERFORM pg_sleep(0.02); END LOOP;
      PERFORM pg_sleep(1.1);
      RAISE INFO 'Done';
    END $$`,
  });
  await running.says(/Copied/);
  await runSql(url, 'SET statement_timeout = 0; INSERT INTO item VALUES (3)');
  await running;
  expect(running.lines).toEqual(['Applying 2_copy', '2_copy: Copied 5 rows', '2_copy: Done']);
});

test.concurrent.each([
  ['in a transaction', ''],
  ['outside a transaction', '-- sendwell:no-transaction\n'],
])("a migration %s gives way to writers while it waits behind a backup's lock", async (_, marker) => {
  const url = await databaseWith(ITEMS);
  const endBackup = await holdTransaction(url, 'LOCK TABLE item IN ACCESS SHARE MODE');
  const running = start(url, { ...ITEMS, '2_wider': `${marker}ALTER TABLE item ADD note text` });
  await until(
    async () => (await runSql(url, `SELECT FROM pg_locks WHERE relation = 'item'::regclass AND NOT granted`))[0],
  );
  await runSql(url, 'INSERT INTO item VALUES (3)');
  await running.says(/such as a backup.*Trying again/);
  await endBackup();
  expect(await running).toEqual(['2_wider']);
  expect(await runSql(url, 'SELECT note FROM item')).toHaveLength(3);
});

test.concurrent('an index is built concurrently while writes go on and other processes wait to start', async () => {
  const url = await databaseWith(ITEMS);
  const scripts = { ...INDEXED, '3_after': 'ALTER TABLE item ADD PRIMARY KEY USING INDEX item_n' };
  const endWrite = await holdTransaction(url, 'INSERT INTO item VALUES (3)');
  const first = start(url, scripts);
  await buildIsWaiting(url);
  const others = [start(url, scripts), start(url, scripts)];
  await Promise.all(others.map((other) => other.says(/Waiting for another process/)));
  await runSql(url, 'INSERT INTO item VALUES (4)');
  expect(await start(url, ITEMS)).toEqual([]);
  await endWrite();

  expect(await Promise.all([first, ...others])).toEqual([['2_index', '3_after'], [], []]);
  expect(first.lines).toEqual(['Applying 2_index', 'Applying 3_after']);
  expect(await indexesOf(url, 'item')).toEqual([{ name: 'item_n', indisvalid: true }]);
});

test.concurrent('an index that an interrupted try left invalid is built again', async () => {
  const url = await databaseWith(ITEMS);
  const endWrite = await holdTransaction(url, 'INSERT INTO item VALUES (3)');
  const interrupted = start(url, INDEXED).catch((error) => error.message);
  await buildIsWaiting(url);
  await runSql(url, `SELECT pg_terminate_backend(pid) ${BUILDERS}`);
  expect(await interrupted).toMatch(/2_index failed, and will run again/);
  await endWrite();
  expect(await indexesOf(url, 'item')).toEqual([{ name: 'item_n', indisvalid: false }]);

  expect(await start(url, INDEXED)).toEqual(['2_index']);
  expect(await indexesOf(url, 'item')).toEqual([{ name: 'item_n', indisvalid: true }]);
});

test.concurrent('generated statements index each partition concurrently', async () => {
  const forEachPartition = (template) =>
    `SELECT format('${template}', inhrelid::regclass || '_n', inhrelid::regclass) AS statement
     FROM pg_inherits WHERE inhparent = 'log'::regclass;`;
  const url = await databaseWith({
    '1_log': `CREATE TABLE log (n integer) PARTITION BY LIST (n);
      CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1); CREATE TABLE log_2 PARTITION OF log FOR VALUES IN (2)`,
    '2_index': `-- sendwell:no-transaction
      CREATE INDEX IF NOT EXISTS log_n ON ONLY log (n);
      ${forEachPartition('CREATE INDEX CONCURRENTLY IF NOT EXISTS %I ON %s (n)')}
      ${forEachPartition('ALTER INDEX log_n ATTACH PARTITION %I')}`,
  });
  expect(await indexesOf(url, 'log')).toEqual([{ name: 'log_n', indisvalid: true }]);
});

const addForeignRow = (url, name) =>
  runSql(url, `INSERT INTO _prisma_migrations VALUES (gen_random_uuid(), '', now(), '${name}')`);

test.concurrent('a database that a later version has migrated is refused', async () => {
  const url = await databaseWith(INDEXED);
  await expect(start(url, ITEMS)).rejects.toThrow(/too new .* 2_index\. Run the newer version/);
  await addForeignRow(url, '3_by_prisma');
  await expect(start(url, INDEXED)).rejects.toThrow(/too new .* 3_by_prisma/);
});

test.concurrent("another application's Prisma migrations do not make the database too new", async () => {
  const url = await databaseWith(ITEMS);
  for (const name of ['0_shop', '9_shop']) await addForeignRow(url, name);
  expect(await start(url, INDEXED)).toEqual(['2_index']);
  await expect(start(url, ITEMS)).rejects.toThrow(/too new .* 2_index/);
});

test('a script splits only at the semicolons between its statements', () => {
  const part = fc.constantFrom('x', `'a;''--'`, `E'\\';'`, '"b;"', '$$ ; $$', `$f$ $$; ' $f$`, '$1');
  const statement = fc.array(part, { minLength: 1 }).map((parts) => parts.join(' '));
  const separator = fc.constantFrom(';', ';\r\n', `; -- it's; done\n`, '; /* ; */ ;');
  fc.assert(
    fc.property(fc.array(statement), separator, (statements, between) => {
      expect(splitStatements(statements.join(between))).toEqual(statements);
    }),
    { seed: 1 },
  );
});
