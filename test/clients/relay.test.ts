import { readFileSync } from 'node:fs';
import pg from 'pg';
import { runWithKills } from '../../bench/relay/kills.ts';
import { cliFor } from '../support/cli.ts';
import { createDatabase, startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, cli;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: system.token });
});
afterAll(() => cli.close().then(system.close));

test.concurrent(
  'with the app and the relays killed at random, each committed order is accepted once',
  async () => {
    const setup = { databaseUrl: await createDatabase(), url: system.url, apiKey: (await system.project()).token };
    const counts = await runWithKills(setup, { seed: 'test', kills: 6 });
    expect(counts).toMatchObject({ lost: 0, repeated: 0, sentWithoutOrder: 0 });
    expect(Math.min(counts.committed, counts.rolledBack)).toBeGreaterThan(0);
  },
  90_000,
);

test.concurrent(
  'the command says what is missing, survives lost connections and hides the password',
  async () => {
    const url = new URL(await createDatabase());
    url.password ||= 'not-for-the-log';
    const from = ['relay', '--from', url.href];
    const [noUrl, noTable, badKey, printed] = await Promise.all(
      [['relay'], from, [...from, '--api-key', 'wrong'], ['relay', '--print-table']].map((args) => cli.run(args)),
    );
    expect(noUrl).toMatchObject({ code: 2, stderr: expect.stringContaining('SENDWELL_OUTBOX_URL') });
    expect(noTable).toMatchObject({ code: 4, stderr: expect.stringContaining('--print-table') });
    expect(badKey.code).toBe(3);

    const db = new pg.Client(url.href);
    await db.connect();
    try {
      await db.query(printed.stdout);
      const relay = cli.start(from);
      await relay.prints(/is ready/);
      const listed = process.platform === 'linux' ? readFileSync(`/proc/${relay.child.pid}/cmdline`, 'utf8') : '';
      await db.query(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'sendwell relay'`);
      await db.query(`INSERT INTO sendwell_outbox (payload) VALUES ('{"url": "http://127.0.0.1:9/"}')`);
      await until(async () => (await system.get('/v1/requests')).body.data.items.length === 1);
      expect(await relay.stop()).toBe(0);
      expect((await db.query('SELECT FROM sendwell_outbox')).rowCount).toBe(0);
      expect(listed + relay.stdout + relay.stderr + noTable.stderr).not.toContain(url.password);
    } finally {
      await db.end();
    }
  },
  60_000,
);
