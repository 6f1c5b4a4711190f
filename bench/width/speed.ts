// One request in each of many queues, keys, hosts, endpoints or projects, against as many requests in one.
import { inParallel } from '../client.ts';
import { copyRow, createQueues } from '../fill.ts';
import { type Cluster, figure, scaled, type Suite, withCluster } from '../harness.ts';
import { eventOf, rateOf, warmUp } from '../load.ts';
import { peakMegabytes } from '../processes.ts';
import { EVERY_LOOPBACK_ADDRESS, startSink } from '../sink.ts';

const WIDTHS = [2000, 20_000];
const BATCH = 100;

const body = eventOf(500);

/** Sends `count` requests to paths of their own. With a `prefix`, each goes to the thing of that name and its index. */
type Send = (url: string, count: number, prefix?: string) => Promise<void>;

interface Sender {
  /** Makes what the requests need. It is not timed. */
  prepare?: (prefix: string, count: number, url: string) => Promise<unknown>;
  send: Send;
}

const compare =
  (things: string, senderFor: (cluster: Cluster) => Sender, host?: string): Suite =>
  ({ report, scale }) =>
    withCluster({}, async (cluster) => {
      const { prepare, send } = senderFor(cluster);
      async function measure(count: number, prefix?: string) {
        const sink = await startSink({ host });
        if (prefix) await prepare?.(prefix, count, sink.url);
        let rate = 0;
        const spent = await cluster.cpuDuring(async () => {
          const sending = () => send(sink.url, count, prefix);
          rate = await rateOf(count, sending, () => sink.received(count)).finally(sink.close);
        });
        return { rate, spent };
      }
      await warmUp(cluster);
      await measure(scaled(WIDTHS[0]!, scale), 'warm');
      for (const count of WIDTHS.map((width) => scaled(width, scale))) {
        const [one, wide] = [await measure(count), await measure(count, `of${count}`)];
        report(`${figure(count)} requests in one queue`, one.rate, 'delivered/s');
        report(`one in each of ${figure(count)} ${things}`, wide.rate, 'delivered/s');
        report('  against one queue', (100 * wide.rate) / one.rate, '%');
        for (const [part, ms] of Object.entries(wide.spent)) report(`  ${part}`, (ms * 1000) / count, 'µs each');
      }
      report('peak memory of the deliverer', peakMegabytes(cluster.deliverers[0]!.pid), 'MB');
    });

const inBatches =
  ({ client }: Cluster, fields: (name: string, index: number, url: string) => object): Send =>
  (base, count, prefix) =>
    client.sendAll(count, (index) => {
      const url = `${base}/${index}`;
      return { url, body, ...(prefix && fields(`${prefix}-${index}`, index, url)) };
    });

export const queues = compare('queues of parallelism 1', (cluster) => ({
  prepare: (prefix, count) => createQueues(cluster, prefix, count, { parallelism: 1 }),
  send: inBatches(cluster, (queue) => ({ queue })),
}));

export const keys = compare('concurrency keys', (cluster) => ({
  send: inBatches(cluster, (concurrency_key) => ({ concurrency_key })),
}));

export const hosts = compare(
  'hosts',
  (cluster) => ({
    send: inBatches(cluster, (_name, index, url) => ({
      url: url.replace('127.0.0.1', `127.1.${Math.floor(index / 250)}.${1 + (index % 250)}`),
    })),
  }),
  EVERY_LOOPBACK_ADDRESS,
);

/** All have the same URL, and a request adds its own path. */
export const endpoints = compare('endpoints', (cluster) => ({
  send: inBatches(cluster, (endpoint, index) => ({ url: undefined, endpoint, path: String(index) })),
  async prepare(prefix, count, url) {
    const model = await cluster.client.call<{ id: string }>('POST', '/v1/endpoints', { url });
    await copyRow(cluster, 'endpoint', model.id, count, `'key', '${prefix}-' || n - 1`);
  },
}));

/** A key is made by its first message, so here that is timed too. */
export const flowKeys = compare('QStash flow-control keys', ({ client }) => ({
  send: (url, count, prefix) =>
    inParallel(4, Math.ceil(count / BATCH), (batch) => {
      const messages = Array.from({ length: Math.min(BATCH, count - batch * BATCH) }, (_, offset) => {
        const index = batch * BATCH + offset;
        const flow = {
          'upstash-flow-control-key': `${prefix}-${index}`,
          'upstash-flow-control-value': 'parallelism=1',
        };
        return { destination: `${url}/${index}`, body: JSON.stringify(body), headers: prefix ? flow : {} };
      });
      return client.call('POST', '/v2/batch', messages);
    }),
}));

/** A call belongs to one project, so both sides make a call for each request. Each project's key is used for the first time. */
export const projects = compare('projects', ({ client, admin }) => {
  const apiKeys: string[] = [];
  return {
    prepare: (name, count) =>
      inParallel(16, count, async (index) => {
        apiKeys[index] = (await admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name })).api_key;
      }),
    send: (url, count, prefix) =>
      inParallel(64, count, (index) => {
        const authorization = `Bearer ${prefix ? apiKeys[index] : client.token}`;
        return client.call('POST', '/v1/requests', { url: `${url}/${index}`, body }, { authorization });
      }),
  };
});
