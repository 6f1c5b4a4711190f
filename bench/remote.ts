// Postgres is 5 ms away from the api and the deliverer, as in another availability zone.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { SECOND } from '@sendwell/core/time';
import pg from 'pg';
import { createQueues } from './fill.ts';
import { type Cluster, figure, medianMs, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { batchRate } from './load.ts';
import { hotKey, largestBatches } from './remote/neighbours.ts';
import { scaleOut } from './remote/scale-out.ts';
import { type Sink, startSink } from './sink.ts';

const ROUND_TRIP_MS = 5;

async function startDelayProxy(target: string) {
  const child = fork(new URL('remote/delay-proxy.ts', import.meta.url), [new URL(target).port, `${ROUND_TRIP_MS}`]);
  const [port] = (await once(child, 'message')) as [number];
  return { url: Object.assign(new URL(target), { port }).href, close: () => child.kill() };
}

async function roundTripMs(connectionString: string): Promise<number> {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return medianMs(100, () => client.query('SELECT')).finally(() => client.end());
}

const remotely =
  (measure: (cluster: Cluster, options: Parameters<Suite>[0]) => Promise<void>): Suite =>
  (options) =>
    withCluster({ proxyPostgres: startDelayProxy }, async (cluster) => {
      const ms = await roundTripMs(cluster.env.DATABASE_URL);
      if (ms < ROUND_TRIP_MS) throw new Error(`A round trip takes only ${ms} ms`);
      options.report('a round trip to Postgres, median', ms, 'ms');
      await batchRate(cluster, 3000);
      await measure(cluster, options);
    });

/** Requests a second, from the first arrival to the last. */
async function arrivalRate(sink: Sink, count: number): Promise<number> {
  const ended = await sink.received(count).finally(sink.close);
  return ((count - 1) / (ended - sink.arrivals.values().next().value!)) * SECOND;
}

const rates = remotely(async (cluster, { report, scale }) => {
  const [sink, queues] = [await startSink(), scaled(500, scale)];
  const count = queues * 100;
  await createQueues(cluster, 'rated', queues, { rate_limit: 10, rate_period_ms: SECOND });
  // The backlog is accepted first, so that only its delivery is measured.
  await cluster.deliverers[0]!.stop('SIGTERM');
  const request = (index: number) => ({ url: `${sink.url}/${index}`, queue: `rated-${index % queues}` });
  await cluster.client.sendAll(count, request, { size: 1000 });
  await cluster.addDeliverer();
  report(`${figure(queues)} queues of 10 a second`, await arrivalRate(sink, count), 'delivered/s');
});

const ordered = remotely(async ({ client }, { report, scale }) => {
  for (const concurrency_key of [null, 'customer']) {
    const [sink, count, queue] = [await startSink(), scaled(600, scale), `ordered-${concurrency_key}`];
    await client.call('PUT', `/v1/queues/${queue}`, { ordered: true });
    await client.sendAll(count, (index) => ({ url: `${sink.url}/${index}`, queue, concurrency_key }), { width: 1 });
    const rate = await arrivalRate(sink, count);
    if ([...sink.arrivals.keys()].some((path, index) => path !== `/${index}`)) throw new Error('The order was broken');
    report(`an ordered queue, ${concurrency_key ? 'with' : 'without'} a key`, rate, 'delivered/s');
  }
});

const batches = remotely(async (cluster, { report, scale }) =>
  report('batches of 100', await batchRate(cluster, scaled(30_000, scale)), 'delivered/s'),
);

export default suiteOf({
  rates,
  ordered,
  batches,
  'scale-out': remotely(scaleOut),
  'hot-key': remotely(hotKey),
  'largest-batches': remotely(largestBatches),
});
