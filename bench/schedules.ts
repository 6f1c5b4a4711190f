import { setTimeout as sleep } from 'node:timers/promises';
import { iso } from '@sendwell/core/time';
import { inParallel } from './client.ts';
import { type Cluster, medianMs, percentile, type Report, scaled, type Suite, withCluster } from './harness.ts';
import { startSink } from './sink.ts';
import { now } from './time.ts';

const WIDTH = 16;
const STARTS = 3;
const BATCH = 1000;
const SAMPLE = 500;
const DAILY = { type: 'interval', every_seconds: 86_400 };

const createAll = ({ client }: Cluster, count: number, schedule: (index: number) => object) =>
  inParallel(WIDTH, count, (index) => client.call('POST', '/v1/schedules', { name: `s${index}`, ...schedule(index) }));

const saveInBatches = ({ client }: Cluster, schedules: object[]) =>
  inParallel(1, Math.ceil(schedules.length / BATCH), (index) =>
    client.call('POST', '/v1/schedules/batch', { schedules: schedules.slice(index * BATCH, (index + 1) * BATCH) }),
  );

/** A whole second by which `count` schedules can be created, judging by a sample that is deleted again. */
async function secondAfterCreating(cluster: Cluster, count: number, url: string): Promise<number> {
  const began = now();
  await createAll(cluster, SAMPLE, () => ({ timing: DAILY, request: { url } }));
  const msEach = (now() - began) / SAMPLE;
  await cluster.sql('DELETE FROM schedule');
  return Math.ceil((now() + 5000 + 1.5 * count * msEach) / 1000) * 1000;
}

async function burst(report: Report, count: number): Promise<void> {
  await withCluster({}, async (cluster) => {
    const sink = await startSink();
    try {
      const dueAt = await secondAfterCreating(cluster, count, sink.url);
      const [hour, minute, second] = iso(dueAt).slice(11, 19).split(':');
      const timing = { type: 'cron', expression: `${second} ${minute} ${hour} * * *` };
      await createAll(cluster, count, (index) => ({
        timing,
        request: { url: `${sink.url}/${index}`, body: { index } },
      }));
      if (now() > dueAt - 1000) throw new Error('The schedules were not all created before they fell due');

      await sleep(dueAt - now());
      const last = await sink.received(count);
      const [made] = await cluster.sql<{ count: number }>('SELECT count(*)::int FROM delivery');
      if (made!.count !== count) throw new Error(`${count} schedules made ${made!.count} requests`);
      report(`${count} due in one second: first arrival`, sink.arrivals.values().next().value! - dueAt, 'ms');
      report(`${count} due in one second: last arrival`, last - dueAt, 'ms');
    } finally {
      sink.close();
    }
  });
}

/** The median time until a new deliverer is ready. */
async function startMs(cluster: Cluster): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < STARTS; run++) {
    const deliverer = await cluster.addDeliverer();
    times.push(deliverer.readyMs);
    await deliverer.stop('SIGTERM');
  }
  return percentile(times, 0.5);
}

async function idle(report: Report, count: number): Promise<void> {
  await withCluster({}, async (cluster) => {
    async function measure(label: string): Promise<void> {
      report(`${label}: start of a deliverer`, await startMs(cluster), 'ms');
      await sleep(5000);
      report(`${label}: api, deliverer, Postgres and Redis together`, await cluster.idlePercent(), '% of a core');
      report(`${label}: Redis memory`, await cluster.redisMegabytes(), 'MB');
    }

    await measure('no schedules');
    const hour = (new Date().getUTCHours() + 12) % 24;
    const schedules = Array.from({ length: count }, (_, index) => ({
      name: `s${index}`,
      timing: index % 2 ? { type: 'cron', expression: `${index % 60} ${hour} * * *` } : DAILY,
      request: { url: `${cluster.url}/healthz`, body: { index } },
    }));
    await saveInBatches(cluster, schedules);
    // Otherwise autovacuum's one pass over the new rows would count as the cost of idling.
    await cluster.sql('VACUUM ANALYZE schedule');
    await measure(`${count} idle`);
  });
}

const ZONES = [
  'UTC',
  'Europe/Berlin',
  'America/New_York',
  'America/Vancouver',
  'Asia/Kolkata',
  'Asia/Tokyo',
  'Australia/Sydney',
];

/** One schedule for each user, each with its own time of day and zone, so that no two share a calendar look-up. */
async function batches(report: Report, count: number): Promise<void> {
  await withCluster({}, async (cluster) => {
    const { client, url } = cluster;
    const schedules = Array.from({ length: count }, (_, user) => ({
      name: `Digest for user ${user}`,
      key: `digest-${user}`,
      timing: {
        type: 'cron',
        expression: `${user % 60} ${Math.floor(user / 60) % 24} * * *`,
        timezone: ZONES[Math.floor(user / 1440) % ZONES.length],
      },
      request: { url: `${url}/healthz`, headers: { 'X-Token': 'secret' }, body: { user } },
    }));
    const saveAll = () => saveInBatches(cluster, schedules);
    report(`${count} in batches: created`, await medianMs(1, saveAll), 'ms');
    report(`${count} in batches: replaced by key`, await medianMs(1, saveAll), 'ms');
    report(
      `${count}: a search that finds nothing`,
      await medianMs(5, () => client.call('GET', '/v1/schedules?q=nobody')),
      'ms',
    );
  });
}

const suite: Suite = async ({ report, scale }) => {
  await batches(report, scaled(10_000, scale));
  await burst(report, scaled(10_000, scale));
  await idle(report, scaled(100_000, scale));
};

export default suite;
