import { migrate } from '@sendwell/store/db/migrate';
import pg from 'pg';
import { schemaDiff } from '../support/schema-diff.ts';
import { createDatabase } from '../support/system.ts';

async function migratedDatabase() {
  const url = await createDatabase();
  await migrate(url);
  return url;
}

test('the migrations build exactly the Prisma schema', async () => {
  expect(await schemaDiff(await migratedDatabase())).toBe('');
});

test('a difference between the two is noticed', async () => {
  const url = await migratedDatabase();
  const client = new pg.Client(url);
  await client.connect();
  await client.query('ALTER TABLE project ADD COLUMN stray text').finally(() => client.end());
  expect(await schemaDiff(url)).toContain('DROP COLUMN "stray"');
});
