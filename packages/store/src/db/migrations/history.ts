import { hash } from 'node:crypto';
import { SettingError } from '@sendwell/core/settings';
import type pg from 'pg';
import type { Migration } from './scripts.ts';

// The table that Prisma's own CLI keeps, so that either can be used on one database.
export const CREATE_HISTORY = `
  CREATE TABLE IF NOT EXISTS _prisma_migrations (
    id varchar(36) PRIMARY KEY, checksum varchar(64) NOT NULL, finished_at timestamptz,
    migration_name varchar(255) NOT NULL, logs text, rolled_back_at timestamptz,
    started_at timestamptz NOT NULL DEFAULT now(), applied_steps_count integer NOT NULL DEFAULT 0)`;

/** Marks our rows, since an application that uses Prisma in the same schema writes to the same table. */
const ID_PREFIX = 'sendwell-';

export interface Applied {
  id: string;
  name: string;
}

/** The finished migrations in the history that the search path leads to. */
export async function readHistory(client: pg.Client): Promise<Applied[]> {
  const { rowCount } = await client.query(
    `SELECT WHERE has_table_privilege(to_regclass('_prisma_migrations'), 'SELECT')`,
  );
  if (!rowCount) return [];
  const { rows } = await client.query<Applied>(
    'SELECT id, migration_name AS name FROM _prisma_migrations WHERE finished_at IS NOT NULL ORDER BY migration_name',
  );
  return rows;
}

export async function recordMigration(client: pg.Client, { name, script }: Migration): Promise<void> {
  await client.query(
    `INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
     VALUES (left($1 || gen_random_uuid(), 36), $2, $3, clock_timestamp(), 1)`,
    [ID_PREFIX, hash('sha256', script), name],
  );
}

/** The migrations that the database lacks. Throws if a later version of Sendwell has migrated it. */
export async function findPending(client: pg.Client, migrations: Migration[]): Promise<Migration[]> {
  const history = await readHistory(client);
  const pending = migrations.filter(({ name }) => !history.some((row) => row.name === name));
  const unknown = history.filter((row) => !migrations.some(({ name }) => row.name === name));
  const isMarked = (row: Applied) => row.id.startsWith(ID_PREFIX);
  // Prisma's CLI does not mark its rows. They count as ours unless the table also serves another application.
  const isShared =
    pending.length === migrations.length || unknown.some((row) => !isMarked(row) && row.name < migrations.at(-1)!.name);
  const newer = unknown.findLast((row) => isMarked(row) || !isShared);
  if (newer) {
    throw new SettingError(
      `DATABASE_URL names a database that is too new for this version of Sendwell, which does not know its migration ${newer.name}. Run the newer version, or restore a backup from before the upgrade`,
    );
  }
  return pending;
}
