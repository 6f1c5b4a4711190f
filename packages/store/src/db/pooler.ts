import { describeError } from '@sendwell/core/errors';
import { SettingError } from '@sendwell/core/settings';
import type pg from 'pg';
import { connect } from './connection.ts';

const PROBE = { query_timeout: 10_000 };
const ROUNDS = 4;

async function backendOf(client: pg.Client): Promise<number> {
  const { rows } = await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid').catch((error: unknown) => {
    throw new SettingError(
      `DATABASE_URL: got no session from Postgres (${describeError(error).message}). If this is a pooler, check that it reaches Postgres and that its pool is large enough`,
    );
  });
  return rows[0]!.pid;
}

/**
 * In session mode, each client keeps one server process to itself. A pooler that reuses its most recent connection
 * gives two clients the same process. One that rotates its connections gives one client different processes.
 */
async function sharesSessions(first: pg.Client, second: pg.Client): Promise<boolean> {
  const [ofFirst, ofSecond] = [await backendOf(first), await backendOf(second)];
  if (ofFirst === ofSecond) return true;
  for (let round = 0; round < ROUNDS; round++) {
    // Each client asks twice in a row, because strict turns could keep step with a rotation.
    for (const client of [first, first, second, second]) {
      if ((await backendOf(client)) !== (client === first ? ofFirst : ofSecond)) return true;
    }
  }
  return false;
}

/**
 * Refuses a pooler in transaction or statement mode. There, our settings, prepared statements and locks would pass to
 * other clients. The check only reads, so it leaves nothing behind on the pooler's connections.
 */
export async function requireOwnSessions(url: string): Promise<void> {
  const first = await connect(url, PROBE);
  try {
    // Postgres tells a new client its process id. A pooler makes one up.
    if ((await backendOf(first)) === (first as pg.Client & { processID: number }).processID) return;
    const second = await connect(url, PROBE);
    if (await sharesSessions(first, second).finally(() => second.end())) {
      throw new SettingError(
        "DATABASE_URL leads to a pooler in transaction or statement mode, and Sendwell needs sessions of its own. Use the database's direct URL, or a pooler in session mode (in PgBouncer, pool_mode = session)",
      );
    }
  } finally {
    await first.end();
  }
}
