import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { startStores } from '@sendwell/cli/local/stores';
import { MINUTE } from '@sendwell/core/time';
import { migrate } from '@sendwell/store/db/migrate';
import { packageRoot } from '@sendwell/store/db/package-root';
import { Database } from '@sendwell/store/db/sql';
import { numbered } from './fill.ts';
import { type Report, scaled, type Suite } from './harness.ts';
import { now } from './time.ts';

// One request in ten still waits. The others have an attempt each. A payload is as long as a sealed body of 500 bytes.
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
        CASE WHEN n % 10 = 0 THEN 'scheduled' WHEN n % 50 = 1 THEN 'failed' ELSE 'succeeded' END AS status
    ) AS facts, LATERAL (
      SELECT CASE WHEN tried = 1 THEN created END AS started, created + (1 - tried) * interval '60 days' AS due
    ) AS times
    RETURNING id, status, response_status, started_at, finished_at
  )
  INSERT INTO attempt (delivery_id, sequence, number, started_at, finished_at, response_status, succeeded)
  SELECT id, 1, 1, started_at, finished_at, response_status, status = 'succeeded' FROM inserted WHERE started_at IS NOT NULL`;

const open = (url: string) => new Database(url, { size: 1, session: 'RESET enable_seqscan', timeoutMs: 60 * MINUTE });

/** Gives an empty database the tables of version 0.1.0, with a month of requests in them. */
async function fillFirstRelease(url: string, count: number): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'sendwell-migrations-'));
  cpSync(join(packageRoot(), 'prisma/migrations'), folder, {
    recursive: true,
    filter: (path) => /^(migrations|migration\.sql|20270101.*)$/.test(basename(path)),
  });
  await migrate(url, { folder }).finally(() => rmSync(folder, { recursive: true }));
  const db = open(url);
  for (const statement of [oldRows(count), 'VACUUM ANALYZE', 'CHECKPOINT']) await db.query(statement);
  await db.close();
}

const STATE = `
  SELECT pg_database_size(current_database()) / 2 ^ 20 AS megabytes, (pg_current_wal_lsn() - '0/0')::float8 / 2 ^ 20 AS wal`;

async function timeUpgrade(url: string, report: Report): Promise<void> {
  const db = open(url);
  const state = async () => (await db.query<{ megabytes: number; wal: number }>(STATE))[0]!;
  const rowsIn = async (table: string) =>
    (await db.query<{ count: number }>(`SELECT count(*) FROM ${table}`))[0]!.count;
  const count = async (attempts: string) =>
    `${await rowsIn('delivery')} requests and ${await rowsIn(attempts)} attempts`;
  const [rows, before, began] = [await count('attempt'), await state(), now()];
  await migrate(url);
  const [seconds, after] = [(now() - began) / 1000, await state()];
  report(`Upgrade of ${rows}`, seconds, 's');
  report('  database before', before.megabytes, 'MB');
  report('  database after', after.megabytes, 'MB');
  report('  WAL written', after.wal - before.wal, 'MB');
  if ((await count('delivery_attempt')) !== rows) throw new Error('The upgrade lost rows');
  await db.close();
}

export default (async ({ report, scale }) => {
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-bench-'));
  const stores = await startStores({ dir });
  try {
    await fillFirstRelease(stores.postgres.url, scaled(1_000_000, scale));
    await timeUpgrade(stores.postgres.url, report);
  } finally {
    await stores.stop();
    rmSync(dir, { recursive: true, force: true });
  }
}) satisfies Suite;
