import { ALERTS, alertsWith } from '@sendwell/core/alerts/built-in';
import type { AlertDefinitions } from '@sendwell/core/alerts/definition';
import { alertPolicy } from '@sendwell/core/alerts/policy';
import { DeliveryFactory } from '@sendwell/core/delivery/factory';
import { type Policy, type PolicyName, policyNameOf } from '@sendwell/core/delivery/policy';
import { Keyring } from '@sendwell/core/keyring';
import type { Directory } from '@sendwell/core/requests/directory';
import { requestPolicy } from '@sendwell/core/requests/policy';
import type { Settings } from '@sendwell/core/settings';
import { newProjectSecrets } from '@sendwell/core/signing';
import type { Log } from '@sendwell/runtime/log';
import { DatabaseClock } from './db/clock.ts';
import { migrate } from './db/migrate.ts';
import { Database } from './db/sql.ts';
import type { Store } from './db/store.ts';
import { announceKey, registerKey } from './encryption/register-key.ts';
import { sealPlainExcerpts } from './encryption/seal-plain-excerpts.ts';
import { jobPolicy } from './jobs/policy.ts';

const POOL_SIZE = 10;

/** The part of an add-on that the store takes up. */
export interface StoreAddOn {
  policies: Partial<Record<PolicyName, Policy>>;
  directory?: Directory;
  alerts?: AlertDefinitions;
  /** Members that it adds to the secrets of a new project. */
  newSecrets?(): object;
}

const NO_ENDPOINTS: Directory = {
  find: async () => new Map(),
  follow: async () => undefined,
  labels: async () => () => undefined,
};

/** Migrates the database, checks the encryption key and reads the clock. The add-ons are then made, for this store. */
export async function openStore<AddOn extends StoreAddOn>(
  settings: Pick<Settings, 'databaseUrl' | 'encryptionKeys'>,
  log?: Log,
  makeAddOns: (store: Store) => AddOn[] = () => [],
): Promise<Store & { addOns: AddOn[] }> {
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
    const policies: StoreAddOn['policies'] = {
      request: requestPolicy,
      callback: requestPolicy,
      job: jobPolicy(db),
    };
    const store: Store = {
      db,
      clock,
      keyring,
      factory: new DeliveryFactory(keyring, clock),
      installationId: installation!.id,
      policyFor: (delivery) => policies[policyNameOf(delivery)]!,
      directory: NO_ENDPOINTS,
      alerts: ALERTS,
      newSecrets: () => addOns.reduce((all, addOn) => ({ ...all, ...addOn.newSecrets?.() }), newProjectSecrets()),
      close,
    };
    const addOns = makeAddOns(store);
    store.alerts = alertsWith(addOns);
    policies.alert = alertPolicy(store.alerts);
    for (const addOn of addOns) {
      Object.assign(policies, addOn.policies);
      store.directory = addOn.directory ?? store.directory;
    }
    return Object.assign(store, { addOns });
  } catch (error) {
    await close();
    throw error;
  }
}
