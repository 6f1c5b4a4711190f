import { setTimeout as sleep } from 'node:timers/promises';
import { KB, MIB } from '@sendwell/core/bytes';
import { SECOND } from '@sendwell/core/time';
import { Client, inParallel } from './client.ts';
import { delaysDuring, type Probe } from './flow/measure.ts';
import { type Cluster, figure, percentile, type Suite, withCluster } from './harness.ts';
import { eventOf, singleRate } from './load.ts';
import { peakMegabytes } from './processes.ts';
import { startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const SLOW_MS = 20 * SECOND;
/** Long enough for two rounds of slow answers, and for the hanging attempts to time out. */
const RUN_MS = 60 * SECOND;
const PROBE_GAP_MS = 100;

const subscribe = (client: Client, tenant: string, count: number, urlOf: (index: number) => string) =>
  inParallel(4, count, (index) =>
    client.call('POST', '/v1/endpoints', { tenant, url: `${urlOf(index)}/${index}`, event_types: ['*'] }),
  );

/** Gives the status, which may be a refusal: a noisy tenant's events need not all be taken. */
async function publish(client: Client, tenant: string, count: number, data: unknown): Promise<number> {
  const events = Array.from({ length: count }, () => ({ type: 'order.paid', tenant, data }));
  const { status, text } = await client.raw('POST', '/v1/events/batch', JSON.stringify({ events }));
  if (status >= 300 && status !== 429 && status !== 503) throw new Error(`Publishing answered ${status}: ${text}`);
  return status;
}

async function makeNoise(client: Client, runMs: number): Promise<void> {
  const [until, small, large] = [now() + runMs, eventOf(500), 'x'.repeat(MIB - 100)];
  const repeat = async (pauseMs: number, task: () => Promise<number>) => {
    while (now() < until) await sleep((await task()) < 300 ? pauseMs : Math.max(pauseMs, 100));
  };
  await Promise.all([
    repeat(SECOND, () => publish(client, 'slow', 3, small)),
    repeat(3 * SECOND, () => publish(client, 'slow', 1, large)),
    repeat(SECOND, () => publish(client, 'dead', 1, small)),
    inParallel(4, 4, () => repeat(0, () => publish(client, 'flood', 20, small))),
  ]);
}

/** Runs the code of requests and of events until it is compiled. The noisy tenants still start with nothing known of them. */
async function warmUp(cluster: Cluster): Promise<void> {
  const [endpoints, calls, events] = [20, 20, 20];
  let arrived = 0;
  const sink = await startSink({ respond: (_req, res) => void res.end(String(++arrived)) });
  await singleRate(cluster, 2000);
  await subscribe(cluster.client, 'warm-up', endpoints, () => sink.url);
  await inParallel(4, calls, () => publish(cluster.client, 'warm-up', events, eventOf(500)));
  await waitUntil(
    () => arrived >= endpoints * calls * events,
    60,
    () => `${arrived} arrived in the warm-up`,
  );
  sink.close();
}

/** A slow, a dead and a flooding tenant at once, and how long the work of those beside them takes to arrive. */
const tenants: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const { client, admin, url, deliverers } = cluster;
    let flooded = 0;
    const [slow, hanging, refusing, fast] = await Promise.all([
      startSink({ respond: (_req, res) => void setTimeout(() => res.end(), SLOW_MS).unref() }),
      startSink({ respond: () => {} }),
      startSink(),
      startSink({ respond: (_req, res) => void res.end(String(++flooded)) }),
    ]);
    await subscribe(client, 'slow', 100, () => slow.url);
    await subscribe(client, 'dead', 100, (index) => (index % 2 ? hanging : refusing).url);
    await subscribe(client, 'flood', 20, () => fast.url);
    await warmUp(cluster);
    const { api_key } = await admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name: 'other' });
    const other = new Client(url, api_key);

    const cases = [500, 100 * KB].flatMap((bytes): [string, Client, Probe][] => {
      const [size, probe] = [bytes < KB ? 'small' : '100 KB', { bytes, gapMs: PROBE_GAP_MS }];
      return [
        [`a healthy tenant's ${size} events`, client, { ...probe, tenant: `healthy-${bytes}` }],
        [`another project's ${size} requests`, other, probe],
      ];
    });
    // The noise begins once every prober is warm.
    let [cold, begin] = [cases.length, () => {}];
    const runMs = RUN_MS * scale;
    const noise = new Promise<void>((resolve) => (begin = resolve)).then(() => {
      refusing.close();
      return makeNoise(client, runMs);
    });
    const join = () => (--cold === 0 && begin(), noise);
    const delays = await Promise.all(cases.map(([, caller, probe]) => delaysDuring(caller, join, probe)));

    cases.forEach(([name], index) => {
      for (const share of [0.5, 0.99])
        report(`${name}: p${share * 100} of ${figure(delays[index]!.length)}`, percentile(delays[index]!, share), 'ms');
    });
    report('the flooding tenant meanwhile', (flooded / runMs) * SECOND, 'delivered/s');
    report("the deliverer's peak memory", peakMegabytes(deliverers[0]!.pid), 'MB');
    for (const sink of [slow, hanging, fast]) sink.close();
    await other.close();
  });

export default tenants;
