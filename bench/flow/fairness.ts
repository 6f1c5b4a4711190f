import { setTimeout as sleep } from 'node:timers/promises';
import { MIB } from '@sendwell/core/bytes';
import { Client } from '../client.ts';
import { figure, percentile, scaled, type Suite, withCluster } from '../harness.ts';
import { warmUp } from '../load.ts';
import { peakMegabytes } from '../processes.ts';
import { startSink } from '../sink.ts';
import { waitUntil } from '../time.ts';
import { delaysDuring, slowResponder, startSinks } from './measure.ts';

export const hangingHosts: Suite = async ({ report, scale }) => {
  for (const hosts of [1, 50]) {
    await withCluster({ deliverers: 3 }, async (cluster) => {
      const { client } = cluster;
      await warmUp(cluster);
      const [sinks, count] = [await startSinks(hosts, () => {}), scaled(5000, scale)];
      // Short enough that waves of timeouts and their retries fall within the measurement.
      await client.sendAll(count, (index) => ({ url: `${sinks[index % hosts]!.url}/${index}`, timeout_seconds: 10 }));
      const delays = await delaysDuring(client, () => sleep(Math.max(3000, 20_000 * scale)));
      for (const sink of sinks) sink.close();
      report(`healthy host's p99, ${figure(count)} stuck on ${hosts} hanging`, percentile(delays, 0.99), 'ms');
    });
  }
};

export const burst: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 3 }, async (cluster) => {
    const { client, admin, url } = cluster;
    await warmUp(cluster);
    const { api_key } = await admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name: 'quiet' });
    const [quiet, sink, count] = [new Client(url, api_key), await startSink(), scaled(100_000, scale)];
    const delays = await delaysDuring(quiet, async () => {
      await client.sendAll(count, (index) => ({ url: `${sink.url}/${index}`, body: { index } }), { size: 1000 });
      await sink.received(count);
    });
    sink.close();
    await quiet.close();
    report(`another project's p99 during a burst of ${figure(count)}`, percentile(delays, 0.99), 'ms');
    report(`another project's worst during a burst of ${figure(count)}`, percentile(delays, 1), 'ms');
  });

export const slowHosts: Suite = async ({ report, scale }) => {
  const cases = [
    { name: 'small requests, 1 slow host', hosts: 1, count: 8000, bytes: 100, size: 500 },
    { name: 'small requests, 20 slow hosts', hosts: 20, count: 8000, bytes: 100, size: 500 },
    { name: '1 MiB requests, 20 slow hosts', hosts: 20, count: 300, bytes: MIB, size: 5 },
  ];
  for (const { name, hosts, bytes, size, ...full } of cases) {
    await withCluster({ deliverers: 1 }, async ({ client, deliverers }) => {
      const [responder, count, raw_body] = [slowResponder(3000), scaled(full.count, scale), 'x'.repeat(bytes)];
      const sinks = await startSinks(hosts, responder.respond);
      await client.sendAll(count, (index) => ({ url: `${sinks[index % hosts]!.url}/${index}`, raw_body }), { size });
      const arrived = () => sinks.reduce((sum, sink) => sum + sink.arrivals.size, 0);
      await waitUntil(
        () => arrived() === count,
        180,
        () => `${arrived()} of ${count} arrived`,
      );
      for (const sink of sinks) sink.close();
      report(`one deliverer, ${name}: most in flight`, responder.peak, 'attempts');
      report(`one deliverer, ${name}: peak memory`, peakMegabytes(deliverers[0]!.pid), 'MB');
    });
  }
};
