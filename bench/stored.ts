import { idFloor } from '@sendwell/core/ids';
import { DAY, HOUR, iso } from '@sendwell/core/time';
import { fill } from './fill.ts';
import { type Cluster, medianMs, percentile, type Report, type Suite, withCluster } from './harness.ts';
import { batchRate, warmUp } from './load.ts';

const ago = (ms: number) => iso(Date.now() - ms);

/** Common, rare and absent values of each filter, alone and together. */
const filters = () => [
  '',
  ...['scheduled', 'queued', 'delivering', 'succeeded', 'failed', 'cancelled'].map((status) => `status=${status}`),
  ...['default', 'rare', 'absent'].map((queue) => `queue=${queue}`),
  ...['h0', 'h999', 'absent'].map((host) => `host=${host}.example.com`),
  ...['h0.example.com/hooks/7', 'absent.example.com/'].map((url) => `url=https://${url}`),
  ...[200, 503, 410, 418].map((status) => `response_status=${status}`),
  ...['order=finished-2', 'customer=42', 'tier=t1', 'tier=absent'].map((pair) => `metadata.${pair}`),
  `schedule_id=sch_${'3'.padStart(24, '0')}`,
  'dedupe_key=finished-11',
  ...['created', 'completed'].flatMap((field) =>
    [HOUR, 10 * DAY, 25 * DAY].flatMap((ms) => [`${field}_after=${ago(ms)}`, `${field}_before=${ago(ms)}`]),
  ),
  `status=failed&completed_after=${ago(25 * HOUR)}`,
  `completed_after=${ago(10 * DAY + HOUR)}&completed_before=${ago(10 * DAY)}`,
  'status=failed&host=h999.example.com',
  'status=failed&queue=mail&response_status=410',
  'status=cancelled&metadata.tier=t1',
];

const ROUNDS = 5;

/** The two take turns, so that a drift in the machine's speed meets both. */
async function compareRates(stored: Cluster, empty: Cluster, count: number, report: Report): Promise<void> {
  const sides = Object.entries({ empty, stored }).map(([name, cluster]) => ({
    name,
    cluster,
    rates: [] as number[],
    postgresMs: 0,
  }));
  for (const { cluster } of sides) await warmUp(cluster);
  for (let round = 0; round < ROUNDS; round++) {
    await empty.sql('TRUNCATE delivery CASCADE');
    for (const side of sides) {
      const spent = await side.cluster.cpuDuring(async () => side.rates.push(await batchRate(side.cluster, count)));
      side.postgresMs += spent.postgres;
    }
  }
  for (const { name, rates, postgresMs } of sides) {
    report(`Batches, ${name}: median of ${ROUNDS}`, percentile(rates, 0.5), 'delivered/s');
    report('  processor time in Postgres', (postgresMs * 1000) / ROUNDS / count, 'µs each');
  }
}

export default (async ({ report, scale }) => {
  const [rows, count] = [Math.ceil(1_000_000 * scale), Math.ceil(30_000 * scale)];
  await withCluster({}, async (cluster) => {
    await fill(cluster, { finished: rows, future: rows });
    const times: [string, number][] = [];
    for (const filter of filters()) {
      for (const depth of [0, 0.75 * DAY, 11 * DAY, 20.9 * DAY]) {
        const cursor = depth ? `cursor=${idFloor('req', Date.now() - depth).padEnd(28, '0')}` : '';
        const query = [filter, cursor].filter(Boolean).join('&');
        times.push([query, await medianMs(3, () => cluster.client.call('GET', `/v1/requests?${query}`))]);
      }
    }
    times.sort(([, a], [, b]) => b - a);
    report(`Lists, ${times.length} filters and depths: median`, times[times.length >> 1]![1], 'ms');
    for (const [query, ms] of times.slice(0, 5)) report(`  slowest: ${query.slice(0, 60)}`, ms, 'ms');
    const { items } = await cluster.client.call<{ items: { id: string }[] }>(
      'GET',
      `/v1/requests?created_before=${ago(10 * DAY)}`,
    );
    report(
      'Detail',
      await medianMs(items.length, () => cluster.client.call('GET', `/v1/requests/${items.pop()!.id}`)),
      'ms',
    );
    await withCluster({}, (empty) => compareRates(cluster, empty, count, report));
    report('Redis memory', await cluster.redisMegabytes(), 'MB');
  });
}) satisfies Suite;
