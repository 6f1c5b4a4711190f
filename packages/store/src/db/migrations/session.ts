import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@sendwell/core/errors';
import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';
import { enterSchema, lockKey, namedSchema } from '../schema.ts';
import { pinSettings } from '../session-settings.ts';
import { readHistory } from './history.ts';

export type OnProgress = (line: string) => void;

// A migration takes as long as it needs, whatever limits the role has. But a process that freezes or is cut off while
// it holds the lock must not keep all others from starting.
const SESSION = pinSettings({
  idle_in_transaction_session_timeout: '10s',
  idle_session_timeout: '30s',
  tcp_keepalives_idle: 15,
  tcp_keepalives_interval: 5,
  tcp_user_timeout: '30s',
});

const LOCK_POLL_MS = 100;
/** The names of all migrations of version 0.1.0 start so. */
const FIRST_RELEASE = '20270101';

/** Whether the search path leads to an installation that only version 0.1.0 has used. */
async function findsFirstRelease(client: pg.Client): Promise<boolean> {
  const names = (await readHistory(client)).map((row) => row.name);
  return names.includes(`${FIRST_RELEASE}000000_engine`) && !names.includes('20270102000000_names');
}

async function createSchema(client: pg.Client, name: string): Promise<void> {
  // Even with IF NOT EXISTS, two sessions that create a schema at once collide.
  await client
    .query(
      `SELECT pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(`create schema ${name}`)}, 0));
       CREATE SCHEMA IF NOT EXISTS ${pg.escapeIdentifier(name)}`,
    )
    .catch((error: unknown) => {
      throw new SettingError(
        `DATABASE_URL: this role cannot use or create the schema "${name}" (${describeError(error).message}). Have an administrator run: CREATE SCHEMA "${name}" AUTHORIZATION <role>`,
      );
    });
}

/** Checks the database, sets the session up for migrations, and enters the installation's schema. */
export async function prepareSession(client: pg.Client, url: string): Promise<void> {
  const { rows } = await client.query<{ server_encoding: string }>('SHOW server_encoding');
  if (rows[0]!.server_encoding !== 'UTF8')
    throw new SettingError('DATABASE_URL must name a database with the UTF8 encoding');
  await client.query(SESSION);
  // This ends the statement of a process that was killed. A server on Windows refuses the setting.
  await client.query(`SET client_connection_check_interval = '1s'`).catch(() => {});

  const hasOldData = await findsFirstRelease(client);
  let schema = await enterSchema(client, url);
  // Version 0.1.0 ignored the URL's schema. Starting afresh there would leave its waiting work behind.
  if (hasOldData && !(await readHistory(client)).some((row) => row.name.startsWith(FIRST_RELEASE))) {
    throw new SettingError(
      "DATABASE_URL names a schema without Sendwell's data, while the role's default schema holds data of version 0.1.0. To keep using that data, remove schema and search_path from the URL. To add a second installation, upgrade that one first",
    );
  }
  const named = namedSchema(url);
  if (!schema && named) {
    await createSchema(client, named);
    schema = await enterSchema(client, url);
  }
  if (!schema) {
    throw new SettingError(
      `DATABASE_URL: ${named ? `this role may not use the schema "${named}"` : 'search_path has no schema that exists and that this role may use'}. Name one that it owns with schema=NAME in the URL`,
    );
  }
}

/**
 * Takes the migration lock until the session ends. It polls, because a statement that waits for a lock holds a
 * snapshot. CREATE INDEX CONCURRENTLY in the lock's holder would wait for that snapshot, and the two would deadlock.
 */
export async function lockMigrations(client: pg.Client, onProgress: OnProgress): Promise<void> {
  for (let tries = 1; ; tries++) {
    const { rowCount } = await client.query(`SELECT WHERE pg_try_advisory_lock(${lockKey(`'migrations'`)})`);
    if (rowCount) return;
    if (tries === 1) onProgress('Waiting for another process to finish migrating');
    await sleep(LOCK_POLL_MS);
  }
}
