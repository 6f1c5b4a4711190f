import { idFloor } from '@sendwell/core/ids';
import { DAY, HOUR, iso } from '@sendwell/core/time';
import { fill, fillJobsAndSchedules, fillMessages } from './fill.ts';
import { type Cluster, medianMs, percentile, type Report, scaled, type Suite, withCluster } from './harness.ts';
import { batchRate, warmUp } from './load.ts';

const ago = (ms: number) => iso(Date.now() - ms);

/** Common, rare and absent values of each filter, alone and together. */
const filters = () => [
  '',
  ...['scheduled', 'queued', 'delivering', 'succeeded', 'failed', 'cancelled'].map((status) => `status=${status}`),
  ...['default', 'held', 'rare', 'absent'].map((queue) => `queue=${queue}`),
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
  'status=queued&queue=default',
  'status=scheduled&queue=held',
  'status=queued&host=h999.example.com',
  'status=succeeded&queue=held',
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
    await empty.sql('TRUNCATE record, outcome, attempt');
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

/** Times the first page of each query, and the pages that begin this many days ago. */
async function timeLists({ client }: Cluster, report: Report, path: string, prefix: string, queries: string[]) {
  const times: [string, number][] = [];
  for (const filter of queries) {
    for (const days of [0, 0.75, 11, 28.9]) {
      const cursor = days ? `cursor=${idFloor(prefix, Date.now() - days * DAY).padEnd(28, '0')}` : '';
      const query = [filter, cursor].filter(Boolean).join('&');
      const get = async () => {
        const { status, text } = await client.raw('GET', `${path}?${query}`);
        if (status !== 200) throw new Error(`${path}?${query} answered ${status}: ${text}`);
      };
      times.push([`${filter}, ${days} days deep`, await medianMs(3, get)]);
    }
  }
  times.sort(([, a], [, b]) => b - a);
  report(`${path}, ${times.length} filters and depths: median`, times[times.length >> 1]![1], 'ms');
  const slow = times.filter(([, ms], rank) => rank < 3 || ms >= 50);
  for (const [query, ms] of slow) report(`  slowest: ${query}`, ms, 'ms');
}

async function timeRequests(cluster: Cluster, report: Report): Promise<void> {
  await timeLists(cluster, report, '/v1/requests', 'req', filters());
  const { client } = cluster;
  const { items } = await client.call<{ items: { id: string }[] }>(
    'GET',
    `/v1/requests?created_before=${ago(10 * DAY)}`,
  );
  report('Detail', await medianMs(items.length, () => client.call('GET', `/v1/requests/${items.pop()!.id}`)), 'ms');
}

async function fillOtherKinds(cluster: Cluster, rows: number): Promise<void> {
  await fillJobsAndSchedules(cluster, { jobs: rows });
  const { text } = await cluster.client.raw('POST', '/v2/publish/https://example.com/', '{}', {
    'upstash-delay': '1d',
  });
  await fillMessages(cluster, (JSON.parse(text) as { messageId: string }).messageId, rows);
}

async function timeOtherKinds(cluster: Cluster, report: Report): Promise<void> {
  await timeLists(cluster, report, '/v1/jobs', 'job', [
    '',
    ...['pending', 'retrying', 'running', 'succeeded', 'dead', 'cancelled'].map((status) => `status=${status}`),
    ...['work', 'absent'].flatMap((name) => [`operation_id=${name}`, `operation_id=${name}&status=dead`]),
    'user_id=user-7',
    'user_id=user-7&status=dead',
    'original_request_id=request-1000',
  ]);
  const messageFilters = ['', 'url=https://h0.example.com/hooks/7', 'queueName=absent', 'label=absent'];
  await timeLists(cluster, report, '/v2/dlq', 'msg', [...messageFilters, 'responseStatus=410']);
  await timeLists(cluster, report, '/v2/logs', 'msg', [
    ...messageFilters,
    'host=h999.example.com',
    ...['FAILED', 'ERROR', 'RETRY'].map((state) => `state=${state}`),
    ...['topicName', 'scheduleId', 'callerIp'].map((name) => `${name}=absent`),
    'callerIp=127.0.0.1',
    'path=/hooks/7',
    'path=/absent',
  ]);
}

export default (async ({ report, scale }) => {
  const [rows, count] = [scaled(1_000_000, scale), scaled(30_000, scale)];
  await withCluster({}, async (cluster) => {
    await fill(cluster, { finished: rows, future: rows >> 1, held: rows >> 1 });
    await timeRequests(cluster, report);
    await withCluster({}, (empty) => compareRates(cluster, empty, count, report));
    report('Redis memory', await cluster.redisMegabytes(), 'MB');
  });
  await withCluster({ deliverers: 0 }, async (cluster) => {
    await fillOtherKinds(cluster, rows);
    await timeOtherKinds(cluster, report);
  });
}) satisfies Suite;
