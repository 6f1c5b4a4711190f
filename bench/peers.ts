// The same calls against Sendwell and two other pipelines, one after the other. Only figures of one run can be compared.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KB } from '@sendwell/core/bytes';
import { packageRoot } from '@sendwell/runtime/package-root';
import { type Cluster, percentile, type Report, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { batchRate, eventOf, singleRate, warmUp } from './load.ts';
import { startSink } from './sink.ts';
import { now } from './time.ts';

const PIPELINE = join(packageRoot(), 'bench/peers/pipeline.mjs');
const body = eventOf(500);

/** About 100 single calls a second. Gives each one's time from the start of the call to the arrival. */
async function trickle({ client }: Cluster, count: number): Promise<number[]> {
  const sink = await startSink();
  const [sentAt, calls]: [number[], Promise<unknown>[]] = [[], []];
  for (let index = 0; index < count; index++) {
    sentAt.push(now());
    calls.push(client.call('POST', '/v1/requests', { url: `${sink.url}/${index}`, body }));
    await sleep(10);
  }
  await Promise.all([...calls, sink.received(count)]).finally(sink.close);
  return sentAt.map((at, index) => sink.arrivals.get(`/${index}`)! - at);
}

/** How late each of 500 requests arrives, which are due 7 ms apart. */
async function lateness({ client }: Cluster): Promise<number[]> {
  const [sink, first] = [await startSink(), Date.now() + 1500];
  const dueAt = (index: number) => first + index * 7;
  await client.sendAll(500, (index) => ({ url: `${sink.url}/${index}`, body, scheduled_at: new Date(dueAt(index)) }));
  await sink.received(500).finally(sink.close);
  return [...sink.arrivals].map(([path, at]) => at - dueAt(Number(path.slice(1))));
}

/** Reports what each of `count` deliveries cost. The vacuum that they make necessary is a part of that. */
async function reportCost(cluster: Cluster, report: Report, name: string, count: number, work: () => Promise<unknown>) {
  const walBytes = async () => {
    await cluster.sql('VACUUM');
    return Number((await cluster.sql<{ at: string }>(`SELECT pg_current_wal_lsn() - '0/0' AS at`))[0]!.at);
  };
  let wal = -(await walBytes());
  const spent = await cluster.cpuDuring(async () => {
    await work().then(() => sleep(500));
    wal += await walBytes();
  });
  const parts = Object.entries(spent).map(([part, ms]) => [part, (ms * 1000) / count] as const);
  const shares = parts.map(([part, each]) => `${part} ${Math.round(each)}`).join(', ');
  const total = parts.reduce((sum, [, each]) => sum + each, 0);
  report(`${name}: processor time of a delivery`, total, `µs (${shares})`);
  report(`${name}: WAL of a delivery`, wal / count, 'B');
}

const measure =
  (system: string): Suite =>
  ({ report: print, scale }) =>
    withCluster(system === 'sendwell' ? {} : { command: [PIPELINE, system] }, async (cluster) => {
      const report: Report = (name, ...figure) => print(`${system}: ${name}`, ...figure);
      const [calls, batched] = [scaled(1500, scale), scaled(40_000, scale)];
      await warmUp(cluster);
      report('one request a call', await singleRate(cluster, scaled(15_000, scale)), 'delivered/s');
      await reportCost(cluster, report, 'in batches', batched, async () =>
        report('100 requests a call', await batchRate(cluster, batched), 'delivered/s'),
      );
      await reportCost(cluster, report, 'at 100 a second', calls, async () => {
        const delays = await trickle(cluster, calls);
        for (const share of [0.5, 0.99]) report(`call to arrival, p${share * 100}`, percentile(delays, share), 'ms');
      });
      report('timers, p99 late', percentile(await lateness(cluster), 0.99), 'ms');
      report('bodies of 100 KB', await singleRate(cluster, scaled(2000, scale), 100 * KB), 'delivered/s');
    });

export default suiteOf(
  Object.fromEntries(['sendwell', 'graphile-worker', 'no-queue'].map((name) => [name, measure(name)])),
);
