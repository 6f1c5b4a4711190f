import { randomBytes } from 'node:crypto';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { startStores } from '@sendwell/cli/local/stores';
import { MINUTE } from '@sendwell/core/time';
import { packageRoot } from '@sendwell/runtime/package-root';
import { migrate } from '@sendwell/store/db/migrate';
import { Database } from '@sendwell/store/db/sql';
import { openStore } from '@sendwell/store/open';
import { numbered } from './fill.ts';
import { type Report, scaled, type Suite } from './harness.ts';
import { now } from './time.ts';

// One request in ten still waits, and one has failed with an excerpt. Each finished one has an attempt.
// A payload is as long as a sealed body of 500 bytes.
const oldRows = (count: number) => `
  WITH inserted AS (
    INSERT INTO delivery (
      id, project_id, kind, status, priority, due_at, first_due_at, created_at, updated_at, max_attempts, timeout_ms,
      backoff_initial_ms, backoff_max_ms, attempts_made, attempts_recorded, queue, origin, concurrency_key, host, method, url,
      response_status, started_at, last_started_at, finished_at, content_type, metadata, payload)
    SELECT id, 'prj_' || repeat('0', 24), 'request', status::delivery_status, 0, due, due, created, created, 10, 30000, 5000, 21600000,
      tried, tried, 'default', 'https://' || host, '', host, 'POST', 'https://' || host || '/hooks/' || n % 5000,
      CASE status WHEN 'succeeded' THEN 200 WHEN 'failed' THEN 503 END, started, started, started + interval '40 ms',
      'application/json', CASE WHEN n % 2 = 0 THEN jsonb_build_object('order', n) END, decode(repeat(md5(id), 35), 'hex')
    FROM (${numbered('req', count, [30, 0])}) AS numbered, LATERAL (
      SELECT to_timestamp(ms / 1000.0) AS created, 'h' || n % 40 || '.example.com' AS host, (n % 10 > 0)::int AS tried,
        CASE WHEN n % 10 = 0 THEN 'scheduled' WHEN n % 10 = 1 THEN 'failed' ELSE 'succeeded' END AS status
    ) AS facts, LATERAL (
      SELECT CASE WHEN tried = 1 THEN created END AS started, created + (1 - tried) * interval '60 days' AS due
    ) AS times
    RETURNING id, status, response_status, started_at, finished_at
  )
  INSERT INTO attempt (delivery_id, sequence, number, started_at, finished_at, response_status, succeeded, excerpt)
  SELECT id, 1, 1, started_at, finished_at, response_status, status = 'succeeded', CASE status WHEN 'failed' THEN repeat(md5(id), 10) END
  FROM inserted WHERE started_at IS NOT NULL`;

const open = (url: string) => new Database(url, { size: 1, session: 'RESET enable_seqscan', timeoutMs: 60 * MINUTE });

/** The migrations of each release are those whose names sort before this. */
const FIRST_AFTER = { '0.1.0': '20270102', '0.2.0': '20270105' };

async function migrateTo(url: string, version: keyof typeof FIRST_AFTER): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'sendwell-migrations-'));
  cpSync(join(packageRoot(), 'prisma/migrations'), folder, {
    recursive: true,
    filter: (path) => !/^\d/.test(basename(path)) || basename(path) < FIRST_AFTER[version],
  });
  await migrate(url, { folder }).finally(() => rmSync(folder, { recursive: true }));
}

const STATE = `
  SELECT pg_database_size(current_database()) / 2 ^ 20 AS megabytes, (pg_current_wal_lsn() - '0/0')::float8 / 2 ^ 20 AS wal`;

async function timeUpgrade(db: Database, report: Report, name: string, upgrade: () => Promise<unknown>): Promise<void> {
  const state = async () => (await db.query<{ megabytes: number; wal: number }>(STATE))[0]!;
  for (const statement of ['VACUUM ANALYZE', 'CHECKPOINT']) await db.query(statement);
  const [before, began] = [await state(), now()];
  await upgrade();
  const [seconds, after] = [(now() - began) / 1000, await state()];
  report(name, seconds, 's');
  report('  database before', before.megabytes, 'MB');
  report('  database after', after.megabytes, 'MB');
  report('  WAL written', after.wal - before.wal, 'MB');
}

export default (async ({ report, scale }) => {
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-bench-'));
  const stores = await startStores({ dir });
  const { url } = stores.postgres;
  const db = open(url);
  const rowsIn = async (rows: string) => (await db.query<{ count: number }>(`SELECT count(*) FROM ${rows}`))[0]!.count;
  const count = async (attempts: string) =>
    `${await rowsIn('delivery')} requests, ${await rowsIn(attempts)} attempts and ${await rowsIn('attempt WHERE excerpt IS NOT NULL')} excerpts`;
  try {
    await migrateTo(url, '0.1.0');
    await db.query(oldRows(scaled(1_000_000, scale)));
    const rows = await count('attempt');
    await timeUpgrade(db, report, `From 0.1.0 to 0.2.0, with ${rows}`, () => migrateTo(url, '0.2.0'));
    // Opening the store is what a process does at its start. It also encrypts the excerpts.
    const start = () =>
      openStore({ databaseUrl: url, encryptionKeys: [randomBytes(32)] }).then((store) => store.close());
    await timeUpgrade(db, report, 'From 0.2.0, until a process is ready', start);
    if ((await count('delivery_attempt')) !== rows) throw new Error('The upgrade lost rows');
  } finally {
    await db.close();
    await stores.stop();
    rmSync(dir, { recursive: true, force: true });
  }
}) satisfies Suite;
