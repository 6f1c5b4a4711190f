import { migrate } from '@sendwell/store/db/migrate';
import { lockKey } from '@sendwell/store/db/schema';
import { Database, lock } from '@sendwell/store/db/sql';
import { retireOtherKeys } from '@sendwell/store/encryption/register-key';
import { openStore } from '@sendwell/store/open';
import { createSchemaOwner, holdTransaction, runSql } from '../support/postgres.ts';
import { createDatabase, withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

async function databaseWithOwnProjects() {
  const url = await createDatabase();
  await runSql(url, 'CREATE TABLE project (title text); GRANT ALL ON project TO PUBLIC');
  return url;
}

const inPublic = (url) =>
  runSql(url, `SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'`);

test.concurrent.each([
  ['schema=', 'Web-Hooks', async (url) => `${url}?schema=Web-Hooks`],
  ['search_path=', 'hooks', async (url) => `${url}?search_path=hooks,public`],
  ['options=', 'hooks', async (url) => `${url}?options=-c%20search_path%3Dhooks`],
  [
    "the role's search_path",
    'hooks',
    (url) => runSql(url, 'ALTER ROLE CURRENT_USER SET search_path = hooks, public').then(() => url),
  ],
])('with %s, everything lives in the one schema that the role owns', async (_, schema, choose) => {
  const url = await databaseWithOwnProjects();
  const DATABASE_URL = await choose(await createSchemaOwner(url, schema));
  await withSystem({ env: { DATABASE_URL } }, async (system) => {
    const project = await system.project();
    const receiver = await system.receiver();
    const id = await project.send({ url: receiver.url });
    await project.reaches(id, 'succeeded');
    for (const path of ['/v1/requests', '/v1/schedules', '/v1/queues', '/v1/usage', '/v2/dlq', '/readyz'])
      await project.get(path).expect(200);
    expect((await system.admin.get('/v1/admin/projects').expect(200)).text).toContain(project.id);

    await system.api.store.db.query(`
      CREATE TABLE made_later (n integer) PARTITION BY LIST (n);
      CREATE FUNCTION add_partition() RETURNS void LANGUAGE plpgsql AS 'BEGIN CREATE TABLE part PARTITION OF made_later DEFAULT; END';
      SELECT add_partition()`);
    expect(await runSql(url, `SELECT FROM "${schema}".part`)).toEqual([]);
    expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
  });
  expect(await inPublic(url)).toEqual([{ relname: 'project' }]);
  expect(await runSql(url, 'SELECT FROM public.project')).toEqual([]);
});

test.concurrent('a clash of names changes nothing and says how to choose a schema, which is then created', async () => {
  const url = await databaseWithOwnProjects();
  await expect(migrate(url)).rejects.toThrow(/"project" already exists.* add \?schema=sendwell to DATABASE_URL/);
  expect(await inPublic(url)).toEqual([{ relname: 'project' }]);
  await Promise.all([migrate(`${url}?schema=sendwell`), migrate(`${url}?schema=sendwell`)]);
  expect(await runSql(url, 'SELECT FROM sendwell.installation')).toHaveLength(1);
});

test.concurrent('a schema that cannot be used is refused with advice', async () => {
  const url = await createSchemaOwner(await createDatabase(), 'mine');
  await expect(migrate(url)).rejects.toThrow(/permission denied for schema public.* add \?schema=/);
  await expect(migrate(`${url}?schema=other`)).rejects.toThrow(/cannot use or create .* CREATE SCHEMA "other"/);
  await expect(migrate(`${url}?search_path=other`)).rejects.toThrow('search_path has no schema that exists');
  await expect(migrate(`${url}?schema=a,b`)).rejects.toThrow('schema must be one name');
});

test.concurrent('the data of a version that ignored schema= is not left behind', async () => {
  const url = await createDatabase();
  await migrate(url);
  await runSql(url, `DELETE FROM _prisma_migrations WHERE migration_name NOT LIKE '20270101%'`);
  await expect(migrate(`${url}?schema=sendwell`)).rejects.toThrow(/holds data of version 0\.1\.0.* remove schema/);
});

test.concurrent("two installations in one database do not share locks or each other's work", async () => {
  const url = await createDatabase();
  await withSystem({ env: { DATABASE_URL: url } }, async (first) => {
    const held = ['migrations', 'encryption keys', 'any name'].map(
      (name) => `pg_advisory_lock(${lockKey(`'${name}'`)})`,
    );
    const release = await holdTransaction(url, `SELECT ${held.join()}`);
    const DATABASE_URL = `${url}?schema=second`;
    await withSystem({ env: { DATABASE_URL } }, async (second) => {
      const db = new Database(DATABASE_URL, { size: 1 });
      await db.transaction((sql) => lock(sql, 'any name')).finally(() => db.close());
      const id = await second.send({ url: (await second.receiver()).url });
      await second.reaches(id, 'succeeded');
      await first.get(`/v1/requests/${id}`).expect(404);
    }).finally(release);
  });
});

test.concurrent('an encryption key that another installation uses can still be retired', async () => {
  const url = await createDatabase();
  const [old, next] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
  const open = (schema, ...encryptionKeys) => openStore({ databaseUrl: `${url}?schema=${schema}`, encryptionKeys });
  const other = await open('other', old);
  await (await open('mine', old)).close();
  const mine = await open('mine', next, old);
  const retired = await until(() => retireOtherKeys(mine.db, mine.keyring)).finally(() =>
    Promise.all([mine.close(), other.close()]),
  );
  expect(retired).toEqual([other.keyring.primaryId]);
});
