import { createHmac, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '@sendwell/core/time';
import { Client, inParallel } from './client.ts';
import { arrivalRate, createEndpoint, publishAll } from './events.ts';
import { type Cluster, percentile, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { eventOf } from './load.ts';
import { peakMegabytes } from './processes.ts';
import { type Sink, startSink } from './sink.ts';
import { now } from './time.ts';

const SECRET = 'whsec_bench';
const data = JSON.stringify(eventOf(500));

/** Makes a source with an endpoint, and gives a function that calls it as Stripe would. */
async function addSource({ client, url: origin }: Cluster, sink: Sink, key: string, secret = SECRET) {
  const { url } = await client.call<{ url: string }>('POST', '/v1/sources', { key, scheme: 'stripe', secret });
  await createEndpoint(client, { source: key, url: sink.url });
  const [provider, path] = [new Client(origin, ''), new URL(url).pathname];
  return async (expected = 200, json = data) => {
    const body = `{"id":"${randomUUID()}","type":"order.paid","data":${json}}`;
    const time = Math.floor(Date.now() / SECOND);
    const signature = createHmac('sha256', SECRET).update(`${time}.${body}`).digest('hex');
    const { status, text } = await provider.raw('POST', path, body, {
      'stripe-signature': `t=${time},v1=${signature}`,
    });
    if (status !== expected) throw new Error(`A source answered ${status}: ${text}`);
  };
}

/** Both sides make single calls on 64 connections, and take turns while what they accept is delivered. */
const speed: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const [sink, count] = [await startSink(), scaled(6000, scale)];
    const call = await addSource(cluster, sink, 'provider');
    await createEndpoint(cluster.client, { url: sink.url, event_types: ['*'] });
    const sides = {
      'POST /v1/events': () => publishAll(cluster.client, count, 1, () => null),
      'A source': () => inParallel(64, count, () => call()),
    };
    const rates = new Map(Object.keys(sides).map((name) => [name, [] as number[]]));
    for (let round = 0; round < 4; round++) {
      for (const [name, send] of Object.entries(sides)) {
        const began = now();
        await arrivalRate(sink, count, () =>
          send().then(() => rates.get(name)!.push((count / (now() - began)) * SECOND)),
        );
      }
    }
    for (const [name, all] of rates) report(`${name} accepts`, percentile(all.slice(1), 0.5), 'calls/s');
    sink.close();
  });

const PER_SECOND = 500;

async function answerTimes(call: () => Promise<void>, seconds: number): Promise<number[]> {
  const [began, calls] = [now(), [] as Promise<number>[]];
  while (calls.length < seconds * PER_SECOND) {
    const waitMs = began + (calls.length * SECOND) / PER_SECOND - now();
    if (waitMs > 0) await sleep(waitMs);
    const sent = now();
    calls.push(call().then(() => now() - sent));
  }
  return Promise.all(calls);
}

const latency: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const [sink, seconds] = [await startSink(), scaled(20, scale)];
    const call = await addSource(cluster, sink, 'provider');
    const forge = await addSource(cluster, sink, 'besieged', 'another secret');
    await answerTimes(call, 5);
    report(`At ${PER_SECOND} a second: p99 of the answer`, percentile(await answerTimes(call, seconds), 0.99), 'ms');

    let forged = 0;
    const until = now() + seconds * SECOND;
    const flood = inParallel(64, 64, async () => {
      for (; now() < until; forged++) await forge(401);
    });
    report('The same beside forgeries at another source', percentile(await answerTimes(call, seconds), 0.99), 'ms');
    await flood;
    report('The forgeries', forged / seconds, 'calls/s');
    sink.close();
  });

const large: Suite = ({ report }) =>
  withCluster({}, async (cluster) => {
    const sink = await startSink();
    const call = await addSource(cluster, sink, 'provider');
    const content = `[${Array<string>(Math.floor(25_000_000 / (data.length + 1)))
      .fill(data)
      .join()}]`;
    const began = now();
    await arrivalRate(sink, 10, async () => {
      await inParallel(10, 10, () => call(200, content));
      report('Ten calls of 25 MB at once: the last is answered after', (now() - began) / SECOND, 's');
    });
    report("The api's peak memory", peakMegabytes(cluster.api.pid), 'MB');
    report("The deliverer's peak memory", peakMegabytes(cluster.deliverers[0]!.pid), 'MB');
    sink.close();
  });

export default suiteOf({ speed, latency, large });
