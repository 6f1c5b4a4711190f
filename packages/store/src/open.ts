import { DeliveryFactory } from '@sendwell/core/delivery/factory';
import { Keyring } from '@sendwell/core/keyring';
import type { Settings } from '@sendwell/core/settings';
import type { Clock } from '@sendwell/core/time';
import type { Log } from '@sendwell/runtime/log';
import { DatabaseClock } from './db/clock.ts';
import { migrate } from './db/migrate.ts';
import { Database } from './db/sql.ts';
import { announceKey, registerKey } from './encryption/register-key.ts';
import { sealPlainExcerpts } from './encryption/seal-plain-excerpts.ts';
import { Catalogues } from './jobs/catalogues.ts';

export interface Store {
  db: Database;
  clock: Clock;
  keyring: Keyring;
  factory: DeliveryFactory;
  catalogues: Catalogues;
  installationId: string;
  close(): Promise<void>;
}

const POOL_SIZE = 10;

/** Migrates the database, checks the encryption key and reads the clock. */
export async function openStore(settings: Pick<Settings, 'databaseUrl' | 'encryptionKeys'>, log?: Log): Promise<Store> {
  await migrate(settings.databaseUrl, { onProgress: (line) => log?.info({}, line) });
  const keyring = new Keyring(settings.encryptionKeys);
  // The clock's readings keep a connection open, so even an idle process is seen to use its key.
  const db = new Database(settings.databaseUrl, { size: POOL_SIZE, session: announceKey(keyring) });
  const clock = new DatabaseClock(db);
  const close = () => {
    clock.stop();
    return db.close();
  };
  try {
    await registerKey(db, keyring);
    await sealPlainExcerpts(db, keyring, () => log?.info({}, 'Encrypting the stored excerpts of responses'));
    await clock.start();
    const [installation] = await db.query<{ id: string }>('SELECT id FROM installation');
    return {
      db,
      clock,
      keyring,
      factory: new DeliveryFactory(keyring, clock),
      catalogues: new Catalogues(),
      installationId: installation!.id,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
