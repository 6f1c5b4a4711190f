import { join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';
import { connect } from './connection.ts';
import { Migrator } from './migrations/apply.ts';
import { findPending } from './migrations/history.ts';
import { readMigrations } from './migrations/scripts.ts';
import { lockMigrations, prepareSession, type OnProgress } from './migrations/session.ts';
import { requireOwnSessions } from './pooler.ts';

export interface MigrateOptions {
  /** Is called with each migration's name as it starts, and with each notice that its script raises. */
  onProgress?: OnProgress;
  /** Holds a folder for each migration. The default is the package's own. */
  folder?: string;
}

/** Applies the migrations that are missing, and returns their names. Any number of processes may call it at once. */
export async function migrate(databaseUrl: string, options: MigrateOptions = {}): Promise<string[]> {
  const { onProgress = () => {}, folder = join(packageRoot(), 'prisma/migrations') } = options;
  const migrations = readMigrations(folder);
  await requireOwnSessions(databaseUrl);
  const client = await connect(databaseUrl);
  try {
    await prepareSession(client, databaseUrl);
    if ((await findPending(client, migrations)).length === 0) return [];
    await lockMigrations(client, onProgress);
    // The lock's last holder may have applied them.
    const pending = await findPending(client, migrations);
    await new Migrator(client, onProgress, pending.length === migrations.length).apply(pending);
    return pending.map(({ name }) => name);
  } finally {
    // Ending the session rolls back an open transaction, and releases the lock.
    await client.end();
  }
}
