// How long a project's small calls take beside the heaviest that it can make.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '@sendwell/core/time';
import { Client, inParallel } from '../client.ts';
import { type Cluster, percentile, type Suite } from '../harness.ts';
import { now } from '../time.ts';

type Options = Parameters<Suite>[0];

const LATER = { url: 'http://127.0.0.1/never', delay: '1d' };

/** Starts `perSecond` calls a second, whether or not the earlier ones have been answered. */
async function steadily<Result>(perSecond: number, seconds: number, call: (n: number) => Promise<Result>) {
  const [began, calls]: [number, Promise<Result>[]] = [now(), []];
  while (calls.length < perSecond * seconds) {
    while (calls.length < ((now() - began) * perSecond) / SECOND) calls.push(call(calls.length));
    await sleep(2);
  }
  return Promise.all(calls);
}

/** The p99 of 50 small calls a second, of which every other has a dedupe key of its own. Anything but a 2xx throws. */
async function smallCalls({ url, client: { token } }: Cluster, seconds: number): Promise<number> {
  const client = new Client(url, token);
  const times = await steadily(50, seconds, async (n) => {
    const began = now();
    await client.call('POST', '/v1/requests', { ...LATER, dedupe_key: n % 2 ? `own-${began}` : null });
    return now() - began;
  }).finally(() => client.close());
  return percentile(times, 0.99);
}

export async function hotKey(cluster: Cluster, { report, scale }: Options): Promise<void> {
  const upserts = (seconds: number) =>
    steadily(500, seconds, (n) =>
      cluster.client.call('POST', '/v1/requests', { ...LATER, dedupe_key: 'hot', body: { n } }),
    );
  await Promise.all([upserts(3), smallCalls(cluster, 3)]);
  report("small calls' p99 by themselves", await smallCalls(cluster, 10 * scale), 'ms');
  const [beside] = await Promise.all([smallCalls(cluster, 10 * scale), upserts(10 * scale)]);
  report('  beside a key that is upserted 500 times a second', beside, 'ms');
}

export async function largestBatches(cluster: Cluster, { report, scale }: Options): Promise<void> {
  const { client } = cluster;
  await inParallel(4, 100, async () => {
    const endpoint = { tenant: 'large', url: LATER.url, event_types: ['*'] };
    const { id } = await client.call<{ id: string }>('POST', '/v1/endpoints', endpoint);
    await client.call('POST', `/v1/endpoints/${id}/pause`);
  });
  const batch = JSON.stringify({ events: Array(1000).fill({ type: 'order.paid', tenant: 'large', data: {} }) });
  let [accepted, isOver] = [0, false];
  const flood = inParallel(2, 2, async () => {
    while (!isOver) if ((await client.raw('POST', '/v1/events/batch', batch)).status === 201) accepted++;
  });
  const p99 = await smallCalls(cluster, 20 * scale).finally(() => (isOver = true));
  await flood;
  report(
    "small calls' p99 beside two callers' batches of 100,000 requests",
    p99,
    `ms (${accepted} batches, and no 503)`,
  );
}
