// Much work that waits must cost nothing, and delay nothing else.
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR, iso } from '@sendwell/core/time';
import { Client } from '../client.ts';
import { createQueues, vacuumAndCheckpoint } from '../fill.ts';
import { figure, scaled, type Suite, withCluster } from '../harness.ts';
import { startSink } from '../sink.ts';
import { now, waitUntil } from '../time.ts';

export const waiting: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const [sink, count] = [await startSink(), scaled(20_000, scale)];
    await createQueues(cluster, 'hourly', count, { rate_limit: 1, rate_period_ms: HOUR });
    await cluster.client.sendAll(2 * count, (index) => ({
      url: `${sink.url}/${index}`,
      queue: `hourly-${index % count}`,
    }));
    await sink.received(count);
    // Otherwise the vacuum and the checkpoint that follow the writes would count as a cost of waiting.
    await vacuumAndCheckpoint(cluster);
    // Soon after a load, Node collects its garbage once and shrinks its heap.
    const name = `${figure(count)} queues wait on a rate of one an hour`;
    report(`${name}: just after the load`, await cluster.idlePercent(Math.max(5, 35 * scale)), '% of a core');
    // A whole minute, because some tasks and autovacuum run only once in it.
    report(`${name}: from then on`, await cluster.idlePercent(Math.max(5, 60 * scale)), '% of a core');
    sink.close();
    if (sink.arrivals.size !== count) throw new Error(`${count} rates let ${sink.arrivals.size} requests through`);
  });

const OTHER_TIMERS = 100;
const OTHER_GAP_MS = 100;

export const timers: Suite = ({ report, scale }) =>
  withCluster({}, async ({ client, admin, url }) => {
    const { api_key } = await admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name: 'other' });
    const [other, count] = [new Client(url, api_key), scaled(200_000, scale)];
    const [busySink, otherSink] = [await startSink(), await startSink()];
    // Time enough to accept them at 8,000 a second.
    const dueAt = Date.now() + 2000 + count / 8;
    const timer = (target: string, at: number) => ({ url: target, scheduled_at: iso(at) });
    await client.sendAll(count, (index) => timer(`${busySink.url}/${index}`, dueAt), { size: 1000 });
    await other.sendAll(OTHER_TIMERS, (index) => timer(`${otherSink.url}/${index}`, dueAt + 1 + index * OTHER_GAP_MS));
    if (Date.now() > dueAt) throw new Error('The timers fell due before all were accepted');
    await otherSink.received(OTHER_TIMERS);
    const late = [...otherSink.arrivals].map(([path, at]) => at - (dueAt + 1 + Number(path.slice(1)) * OTHER_GAP_MS));
    report(`${figure(count)} timers fall due: another project's latest timer`, Math.max(...late), 'ms late');
    report('  delivered of the first project meanwhile', busySink.arrivals.size, 'requests');
    for (const sink of [busySink, otherSink]) sink.close();
    await other.close();
  });

/**
 * Each key has a request that waits for a retry in an hour, and one blocked behind it. One more key has an attempt under
 * way when the deliverer is told to stop, and its next request is left to the deliverer that starts afterwards.
 */
export const restart: Suite = ({ report, scale }) =>
  withCluster({}, async ({ client, deliverers, addDeliverer, sql }) => {
    const count = scaled(10_000, scale);
    let held: ServerResponse | undefined;
    const sink = await startSink({
      respond(req, res) {
        if (req.url === '/held') held = res;
        else res.writeHead(req.url === '/next' ? 200 : 500).end();
      },
    });
    await client.call('PUT', '/v1/queues/default', { ordered: true });
    const request = (path: string | number, concurrency_key: string) => ({
      url: `${sink.url}/${path}`,
      concurrency_key,
      backoff: { initial_ms: HOUR, max_ms: HOUR },
    });
    await client.sendAll(2 * count, (index) => request(index, `key-${index >> 1}`));
    // This key comes last in every index.
    await client.sendAll(2, (index) => request(index === 0 ? 'held' : 'next', 'last'));
    const blocked = async () => (await sql(`SELECT FROM work WHERE status = 'blocked'`)).length;
    await sink.received(count + 1);
    await waitUntil(
      async () => held !== undefined && (await blocked()) > count * 0.99,
      60,
      () => 'the keys are not blocked',
    );

    const stopped = deliverers[0]!.stop('SIGTERM');
    await sleep(500);
    held!.end();
    await stopped;
    if (sink.arrivals.has('/next')) throw new Error('A deliverer that was stopping took new work');
    const began = now();
    const { readyMs } = await addDeliverer();
    await waitUntil(
      () => sink.arrivals.has('/next'),
      60,
      () => "the key's next request has not arrived",
    );
    sink.close();
    const name = `restart with ${figure(count)} blocked keys`;
    report(`${name}: a key's next request, from the spawn`, sink.arrivals.get('/next')! - began, 'ms');
    report('  of which the process took to start', readyMs, 'ms');
  });
