import type { Keyring } from '@sendwell/core/keyring';
import { SettingError } from '@sendwell/core/settings';
import { type Database, lock } from '../sql.ts';

/** Notes that data may now be sealed under this process's first key. Refuses a process that could open nothing. */
export const registerKey = (db: Database, keyring: Keyring) =>
  db.transaction(async (sql) => {
    await lock(sql, 'encryption keys');
    const inUse = (await sql.query<{ id: string }>('SELECT id FROM encryption_key')).map((row) => row.id);
    if (inUse.length > 0 && !keyring.keyIds.some((id) => inUse.includes(id))) {
      throw new SettingError(
        `SENDWELL_ENCRYPTION_KEY holds none of the keys that this database is encrypted with (it has ${keyring.keyIds.join(', ')}; in use: ${inUse.join(', ')})`,
      );
    }
    await sql.query('INSERT INTO encryption_key VALUES ($1) ON CONFLICT DO NOTHING', [keyring.primaryId]);
  });
