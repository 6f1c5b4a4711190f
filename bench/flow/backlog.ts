import { setTimeout as sleep } from 'node:timers/promises';
import { vacuumAndCheckpoint } from '../fill.ts';
import { figure, medianMs, percentile, scaled, type Suite, withCluster } from '../harness.ts';
import { startSink } from '../sink.ts';
import { now } from '../time.ts';
import { delaysDuring, startSinks } from './measure.ts';

export const heldWork: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 3 }, async (cluster) => {
    const { client } = cluster;
    const [sinks, count] = [await startSinks(20, (_req, res) => res.end()), scaled(1_000_000, scale)];
    const [name, seconds] = [`${figure(count)} held`, Math.max(5, 20 * scale)];
    await client.call('POST', '/v1/queues/default/pause');
    await client.sendAll(count, (index) => ({ url: sinks[index % sinks.length]!.url }), { size: 1000 });
    for (const path of ['/v1/queues', '/v1/queues/default', '/v1/destinations'])
      report(`${name}: GET ${path}`, await medianMs(5, () => client.call('GET', path)), 'ms');

    // Otherwise the vacuum and the checkpoint that follow the inserts would count as a cost of waiting.
    await vacuumAndCheckpoint(cluster);
    report(`${name} by a pause: all processes`, await cluster.idlePercent(seconds), '% of a core');
    await client.call('PUT', '/v1/queues/default', { rate: { limit: 1, period_seconds: 3600 } });
    await client.call('POST', '/v1/queues/default/resume');
    await sleep(2000);
    report(`${name} by a rate: all processes`, await cluster.idlePercent(seconds), '% of a core');
    for (const sink of sinks) sink.close();
  });

export const bulk: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 3 }, async ({ client }) => {
    const [sink, count] = [await startSink(), scaled(100_000, scale)];
    await client.call('POST', '/v1/queues/held/pause');
    await client.sendAll(count, (index) => ({ url: sink.url, queue: 'held', body: { index } }), { size: 1000 });
    const filters = { cancel: { queue: 'held' }, replay: { queue: 'held', status: 'cancelled' } };
    for (const [action, filter] of Object.entries(filters)) {
      const name = `bulk ${action} of ${figure(count)}`;
      const delays = await delaysDuring(client, async () => {
        const [began, headers] = [now(), { 'idempotency-key': action }];
        const done = await client.call<{ count: number }>('POST', `/v1/requests/${action}`, { filter }, headers);
        if (done.count !== count) throw new Error(`The ${name} took ${done.count}`);
        report(name, (now() - began) / 1000, 's');
      });
      report(`${name}: other requests' p99 meanwhile`, percentile(delays, 0.99), 'ms');
    }
    sink.close();
  });
