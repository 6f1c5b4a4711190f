import type { Keyring } from '@sendwell/core/keyring';
import { SettingError } from '@sendwell/core/settings';
import { lockKey } from '../db/schema.ts';
import { type Database, lock, type Sql } from '../db/sql.ts';

const presenceLock = (keyId: string) => lockKey(`'encrypts under ' || ${keyId}`);

/** For each connection to run. While it stays open, others can see that a process encrypts under this key. */
export const announceKey = (keyring: Keyring) =>
  `SELECT pg_advisory_lock_shared(${presenceLock(`'${keyring.primaryId}'`)});`;

/** The keys that data may be sealed under. The list holds still until the transaction ends. */
async function lockKeys(sql: Sql): Promise<string[]> {
  await lock(sql, 'encryption keys');
  return (await sql.query<{ id: string }>('SELECT id FROM encryption_key ORDER BY id')).map((row) => row.id);
}

/** Notes that data may now be sealed under this process's first key. Refuses a process that could open nothing. */
export const registerKey = (db: Database, keyring: Keyring) =>
  db.transaction(async (sql) => {
    const inUse = await lockKeys(sql);
    if (inUse.length > 0 && !keyring.keyIds.some((id) => inUse.includes(id))) {
      throw new SettingError(
        `SENDWELL_ENCRYPTION_KEY holds none of the keys that this database is encrypted with (it has ${keyring.keyIds.join(', ')}; in use: ${inUse.join(', ')})`,
      );
    }
    await sql.query('INSERT INTO encryption_key VALUES ($1) ON CONFLICT DO NOTHING', [keyring.primaryId]);
  });

/** The keys in use other than the first. Throws if a running process still encrypts under one of them. */
export async function idleOtherKeys(sql: Sql, keyring: Keyring): Promise<string[]> {
  const others = (await lockKeys(sql)).filter((id) => id !== keyring.primaryId);
  const [busy] = await sql.query<{ id: string }>(
    `SELECT id FROM unnest($1::text[]) AS id WHERE NOT pg_try_advisory_xact_lock(${presenceLock('id')})`,
    [others],
  );
  if (busy) {
    throw new Error(
      `A running process still encrypts under the key with id ${busy.id}. Restart every api and deliverer with key ${keyring.primaryId} first in SENDWELL_ENCRYPTION_KEY, then reseal`,
    );
  }
  return others;
}

/** After this, a process that holds only the other keys refuses to start. Returns their ids. */
export const retireOtherKeys = (db: Database, keyring: Keyring) =>
  db.transaction(async (sql) => {
    const others = await idleOtherKeys(sql, keyring);
    await sql.query('DELETE FROM encryption_key WHERE id = ANY ($1)', [others]);
    return others;
  });
