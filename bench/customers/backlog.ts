import { setTimeout as sleep } from 'node:timers/promises';
import { createEndpoint, publishAll } from '../events.ts';
import { delaysDuring } from '../flow/measure.ts';
import { type Cluster, figure, percentile, type Report, scaled, type Suite, withCluster } from '../harness.ts';
import { peakMegabytes } from '../processes.ts';
import { startSink } from '../sink.ts';
import { now, waitUntil } from '../time.ts';

const isEmpty = (cluster: Cluster, rows: string) =>
  waitUntil(
    async () => (await sleep(250), (await cluster.sql(`SELECT FROM ${rows} LIMIT 1`)).length === 0),
    600,
    () => `Rows are left in ${rows}`,
  );

/** Gives the tenant `acme` an endpoint that has answered 410, and so has missed all these events. */
async function missEvents(cluster: Cluster, count: number): Promise<void> {
  const gone = await startSink({ respond: (_req, res) => void res.writeHead(410).end() });
  await createEndpoint(cluster.client, { key: 'acme', tenant: 'acme', url: gone.url, event_types: ['*'] });
  await publishAll(cluster.client, count, 100, () => 'acme');
  await isEmpty(cluster, 'work');
  gone.close();
}

async function besideNeighbour(cluster: Cluster, report: Report, name: string, task: () => Promise<void>) {
  const delays = await delaysDuring(cluster.client, task, { tenant: 'neighbour' });
  report(`${name}: another tenant's p99 meanwhile`, percentile(delays, 0.99), 'ms');
  report(`${name}: the api's peak memory`, peakMegabytes(cluster.api.pid), 'MB');
  report(`${name}: the deliverer's peak memory`, peakMegabytes(cluster.deliverers[0]!.pid), 'MB');
}

const WATCHED_SECONDS = 10;

export const recovering: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const [sink, count] = [await startSink(), scaled(1000, scale) * 100];
    const name = `Recovering ${figure(count)}`;
    await missEvents(cluster, count);
    await cluster.client.call('PATCH', '/v1/endpoints/acme', { url: sink.url });
    await besideNeighbour(cluster, report, name, async () => {
      const began = now();
      const { resent } = await cluster.client.call<{ resent: number }>('POST', '/v1/endpoints/acme/recover', {});
      if (resent !== count) throw new Error(`${resent} were sent again`);
      report(`${name}: the call answers in`, (now() - began) / 1000, 's');
      const before = sink.answered;
      await sleep(WATCHED_SECONDS * 1000);
      report(`${name}: they arrive, one at a time, at`, (sink.answered - before) / WATCHED_SECONDS, 'a second');
    });
    sink.close();
  });

export const erasing: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const count = scaled(1000, scale) * 100;
    const name = `Erasing ${figure(count)}`;
    await missEvents(cluster, count);
    await besideNeighbour(cluster, report, name, async () => {
      const began = now();
      const erased = await cluster.client.call<{ count: number }>('DELETE', '/v1/tenants/acme');
      if (erased.count !== count) throw new Error(`${erased.count} were erased`);
      report(`${name}: the call answers in`, (now() - began) / 1000, 's');
      await isEmpty(cluster, 'erasure');
      report(`${name}: the last trace is gone after`, (now() - began) / 1000, 's');
    });
  });
