import { hash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '@sendwell/core/errors';
import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';
import { packageRoot } from './package-root.ts';

// The table that Prisma's own CLI keeps, so that either can be used on one database.
const HISTORY = `
  CREATE TABLE IF NOT EXISTS _prisma_migrations (
    id varchar(36) PRIMARY KEY, checksum varchar(64) NOT NULL, finished_at timestamptz,
    migration_name varchar(255) NOT NULL, logs text, rolled_back_at timestamptz,
    started_at timestamptz NOT NULL DEFAULT now(), applied_steps_count integer NOT NULL DEFAULT 0)`;
const PRISMA_MIGRATE_LOCK = 72707369;

async function connect(databaseUrl: string): Promise<pg.Client> {
  const client = new pg.Client({ connectionString: databaseUrl, connectionTimeoutMillis: 5000 });
  client.on('error', () => {});
  await client.connect().catch((error: unknown) => {
    throw new SettingError(`DATABASE_URL: cannot connect to Postgres: ${describeError(error).message}`);
  });
  return client;
}

/** Applies the migrations that are missing, and returns their names. Any number of processes may call it at once. */
export async function migrate(databaseUrl: string): Promise<string[]> {
  const folder = join(packageRoot(), 'prisma/migrations');
  const names = readdirSync(folder)
    .filter((name) => /^\d/.test(name))
    .sort();
  const client = await connect(databaseUrl);
  try {
    const { rows: encoding } = await client.query<{ server_encoding: string }>('SHOW server_encoding');
    if (encoding[0]!.server_encoding !== 'UTF8')
      throw new SettingError('DATABASE_URL must name a database with the UTF8 encoding');
    // A process that freezes or is cut off here must not keep all others from starting.
    await client.query(`SET idle_in_transaction_session_timeout = '10s'`);
    await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${PRISMA_MIGRATE_LOCK}); ${HISTORY}`);
    const { rows } = await client.query<{ migration_name: string }>(
      'SELECT migration_name FROM _prisma_migrations WHERE finished_at IS NOT NULL',
    );
    const missing = names.filter((name) => !rows.some((row) => row.migration_name === name));
    for (const name of missing) {
      const script = readFileSync(join(folder, name, 'migration.sql'), 'utf8');
      await client.query(script);
      await client.query(
        `INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
         VALUES ($1, $2, $3, now(), 1)`,
        [randomUUID(), hash('sha256', script), name],
      );
    }
    await client.query('COMMIT');
    return missing;
  } finally {
    await client.end();
  }
}
