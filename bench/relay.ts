import { setTimeout as sleep } from 'node:timers/promises';
import { Outbox, outboxTableSql, type RequestInput, Sendwell } from '@sendwell/sdk/index';
import pg from 'pg';
import { Random } from './chaos/random.ts';
import { type Cluster, percentile, type Report, scaled, suiteOf, withCluster } from './harness.ts';
import { drained, runWithKills, type Setup, startRelay } from './relay/kills.ts';
import { startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const WARM_UP = 3000;
const INSERT_ROWS =
  'INSERT INTO sendwell_outbox (kind, payload) SELECT row ->> 0, row ->> 1 FROM json_array_elements($1) AS row';
const order = (url: string, bytes = 500) => ({ url, body: { note: 'x'.repeat(bytes) } });

/** The application's database shares the server with Sendwell's. */
async function newShop({ sql, env, url }: Cluster): Promise<Setup> {
  await sql('CREATE DATABASE shop');
  const databaseUrl = Object.assign(new URL(env.DATABASE_URL), { pathname: '/shop' }).href;
  return { databaseUrl, url, apiKey: env.SENDWELL_API_KEY };
}

const speed = (report: Report, scale: number) =>
  withCluster({}, async (cluster) => {
    const [setup, sink] = await Promise.all([newShop(cluster), startSink({})]);
    const db = new pg.Pool({ connectionString: setup.databaseUrl, max: 2 });
    async function write(requests: RequestInput[]): Promise<void> {
      const client = await db.connect();
      await client.query('BEGIN');
      await new Outbox(client).requests.createBatch(requests);
      await client.query('COMMIT');
      client.release();
    }
    await db.query(outboxTableSql());
    const kill = await startRelay(setup);
    let total = 0;

    async function backlog(count: number, bytes: number): Promise<number> {
      await write(Array.from({ length: count }, () => order(`${sink.url}/${total++}`, bytes)));
      const began = now();
      await drained(db);
      const perSecond = (count * 1000) / (now() - began);
      await sink.received(total);
      return perSecond;
    }

    /** From the start of the write to the arrival, after pauses that fall anywhere between two polls. */
    async function delays(send: (request: { url: string }) => Promise<unknown>): Promise<number[]> {
      const random = new Random('idle');
      const times: number[] = [];
      for (let n = 0; n < 100; n++) {
        await sleep(random.below(100));
        const [path, began] = [`/${total++}`, now()];
        await send(order(sink.url + path));
        await sink.received(total);
        times.push(sink.arrivals.get(path)! - began);
      }
      return times;
    }

    try {
      await backlog(WARM_UP, 500);
      for (const [count, bytes] of [
        [50_000 * scale, 500],
        [500 * scale, 100_000],
      ] as const) {
        const name = `${Math.ceil(count)} rows of ${bytes} bytes, moved while they are delivered`;
        report(name, await backlog(Math.ceil(count), bytes), 'a second');
      }
      await cluster.client.call('POST', '/v1/endpoints', { tenant: 'shop', url: sink.url, event_types: ['*'] });
      const request = (fields?: object) => ['request', { ...order(sink.url), ...fields }];
      const event = ['event', { type: 'order.paid', tenant: 'shop', data: order('').body }];
      const mixes = {
        'plain requests': () => request(),
        'requests and events in turn': (n: number) => (n % 2 ? event : request()),
        'requests with ten dedupe keys in turn': (n: number) => request({ dedupe_key: `key-${n % 10}` }),
      };
      for (const [name, rowOf] of Object.entries(mixes)) {
        const rows = Array.from({ length: scaled(20_000, scale) }, (_, n) => rowOf(n));
        await db.query(INSERT_ROWS, [JSON.stringify(rows)]);
        const began = now();
        await drained(db);
        report(`${rows.length} rows of ${name}`, (rows.length * 1000) / (now() - began), 'a second');
        await waitUntil(
          async () => (await cluster.sql('SELECT FROM work LIMIT 1')).length === 0,
          60,
          () => 'work is left',
        );
      }
      sink.arrivals.delete('/');
      const client = new Sendwell(setup);
      const ways = {
        'a direct call': client.requests,
        'the outbox': { create: (request: RequestInput) => write([request]) },
      };
      for (const [name, requests] of Object.entries(ways)) {
        const times = await delays((request) => requests.create(request));
        report(`Idle, through ${name}: time to arrival, median`, percentile(times, 0.5), 'ms');
        report(`Idle, through ${name}: time to arrival, 99th percentile`, percentile(times, 0.99), 'ms');
      }
    } finally {
      await Promise.all([kill(), db.end()]);
      sink.close();
    }
  });

const itemKeys = (report: Report, count: number) =>
  withCluster({ deliverers: 0 }, async ({ client }) => {
    async function perSecond(size: number, key: (n: number) => string | undefined): Promise<number> {
      const began = now();
      await client.sendAll(size, (n) => ({ ...order('http://127.0.0.1:9/'), idempotency_key: key(n) }));
      return (size * 1000) / (now() - began);
    }
    await perSecond(WARM_UP, (n) => `warm-${n}`);
    report('Accepted in batches of 100, with no keys', await perSecond(count, () => undefined), 'a second');
    report('Accepted in batches of 100, with a key each', await perSecond(count, (n) => `key-${n}`), 'a second');
    report('The same again, all of them repeats', await perSecond(count, (n) => `key-${n}`), 'a second');
  });

const killed = (report: Report, kills: number) =>
  withCluster({ deliverers: 0 }, async (cluster) => {
    const counts = await runWithKills(await newShop(cluster), { seed: 'bench', kills });
    const name = `A shop and two relays, each killed ${kills}+ times`;
    report(`${name}: committed`, counts.committed, 'orders');
    report(`${name}: rolled back`, counts.rolledBack, 'orders');
    report(`${name}: lost`, counts.lost, 'orders');
    report(`${name}: accepted twice`, counts.repeated, 'orders');
    report(`${name}: accepted but rolled back`, counts.sentWithoutOrder, 'orders');
    if (counts.lost + counts.repeated + counts.sentWithoutOrder > 0) throw new Error('Orders and requests differ');
  });

export default suiteOf({
  speed: ({ report, scale }) => speed(report, scale),
  'item-keys': ({ report, scale }) => itemKeys(report, scaled(30_000, scale)),
  killed: ({ report, scale }) => killed(report, scaled(40, scale)),
});
