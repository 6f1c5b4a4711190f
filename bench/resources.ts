import { setTimeout as sleep } from 'node:timers/promises';
import { type Report, scaled, type Suite, withCluster } from './harness.ts';
import { batchRate, rateOf, singleRate } from './load.ts';
import { peakMegabytes, spawnServer } from './processes.ts';
import { startSink } from './sink.ts';

const SLOTS = 100;
const RECEIVER_MS = 200;

async function scaling(report: Report, deliverers: number, count: number): Promise<void> {
  await withCluster({ deliverers, env: { SENDWELL_SLOTS: String(SLOTS) } }, async ({ client }) => {
    const sink = await startSink({ respond: (_req, res) => setTimeout(() => res.end(), RECEIVER_MS) });
    const send = () => client.sendAll(count, (index) => ({ url: `${sink.url}/${index}` }));
    const rate = await rateOf(count, send, () => sink.received(count)).finally(sink.close);
    report(`${deliverers} × ${SLOTS} slots, receiver takes ${RECEIVER_MS} ms`, rate, 'delivered/s');
  });
}

export default (async ({ report, scale }) => {
  await withCluster({}, async (cluster) => {
    const [api, deliverer] = [cluster.api, cluster.deliverers[0]!];
    report('Api ready, on an empty database', api.readyMs, 'ms');
    const another = await spawnServer('api', { ...cluster.env, PORT: '0' });
    await another.stop();
    report('Api ready', another.readyMs, 'ms');
    report('Deliverer ready', deliverer.readyMs, 'ms');

    await sleep(20_000 * scale);
    const seconds = 30 * scale;
    for (const [part, ms] of Object.entries(await cluster.cpuDuring(() => sleep(seconds * 1000)))) {
      report(`Idle: ${part}`, ms / seconds / 10, '% of a core');
    }

    const peaks = (load: string) => {
      report(`Peak memory, ${load}: api`, peakMegabytes(api.pid), 'MB');
      report(`Peak memory, ${load}: deliverer`, peakMegabytes(deliverer.pid), 'MB');
    };
    await singleRate(cluster, scaled(50_000, scale));
    await batchRate(cluster, scaled(150_000, scale));
    peaks('small bodies');
    await singleRate(cluster, scaled(1000, scale), 2 ** 20);
    peaks('1 MiB bodies');
  });
  for (const deliverers of [1, 2, 4]) await scaling(report, deliverers, Math.ceil(8000 * deliverers * scale));
}) satisfies Suite;
