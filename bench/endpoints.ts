import { setTimeout as sleep } from 'node:timers/promises';
import { arrivalRate, createEndpoint, publishAll } from './events.ts';
import { copyRow, vacuumAndCheckpoint } from './fill.ts';
import { figure, medianMs, percentile, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { batchRate } from './load.ts';
import { startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const fanOut: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const sink = await startSink();
    for (let index = 0; index < 10; index++)
      await createEndpoint(cluster.client, { url: `${sink.url}/${index}`, event_types: ['*'] });
    const eventRate = (count: number) =>
      arrivalRate(sink, count, () => publishAll(cluster.client, count / 10, 100, () => null));
    await Promise.all([batchRate(cluster, 4000), eventRate(4000)]);
    const count = scaled(30, scale) * 1000;
    report('Plain batches of 100', await batchRate(cluster, count), 'delivered/s');
    report('Batches of 100 events, each to 10 endpoints', await eventRate(count), 'delivered/s');
    sink.close();
  });

// No deliverer runs, so only publishing is timed, and nothing is sent.
const publishing: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 0 }, async (cluster) => {
    const { client } = cluster;
    const model = await createEndpoint(client, {
      url: 'http://127.0.0.1:1/',
      tenant: 'model',
      event_types: ['order.*'],
    });
    const addTenants = (name: string, count: number) =>
      copyRow(
        cluster,
        'endpoint',
        model.id,
        count * 5,
        `'tenant', '${name}' || n % ${count}, 'url', model.url || '${name}' || n`,
      );
    async function measure(name: string, tenants: number, size: number, count: number): Promise<number> {
      const began = now();
      await publishAll(client, count, size, (index) => `${name}${(index * 7919) % tenants}`);
      return (count / (now() - began)) * 1000;
    }
    for (const [name, tenants] of [
      ['few', 2],
      ['many', scaled(20_000, scale)],
    ] as const) {
      await addTenants(name, tenants);
      await vacuumAndCheckpoint(cluster);
      await measure(name, tenants, 1, 1500);
      const what = `${figure(tenants * 5)} endpoints of ${figure(tenants)} tenants`;
      report(`${what}: one event a call`, await measure(name, tenants, 1, 4000), 'events/s');
      report(`${what}: batches of 100`, await measure(name, tenants, 100, 8000), 'events/s');
    }
  });

/** A third of the dead endpoints hang, a third answer 503, and a third drop the connection. All share the healthy one's host. */
const dead: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const { client } = cluster;
    const sink = await startSink({
      respond(req, res) {
        if (req.url!.startsWith('/healthy')) res.end();
        else if (req.url === '/dead/1') res.writeHead(503).end();
        else if (req.url === '/dead/2') req.socket.destroy();
      },
    });
    const count = scaled(1000, scale);
    await createEndpoint(client, { key: 'healthy', url: `${sink.url}/healthy` });
    const model = await createEndpoint(client, { url: `${sink.url}/dead/`, tenant: 'model', event_types: ['*'] });
    await copyRow(cluster, 'endpoint', model.id, count, `'tenant', 't' || n % ${count}, 'url', model.url || n % 3`);
    await publishAll(client, count * 10, 100, (index) => `t${index % count}`);
    await sleep(5000);
    const sentAt: number[] = [];
    const calls: Promise<unknown>[] = [];
    while (sentAt.length < 600) {
      calls.push(client.call('POST', '/v1/requests', { endpoint: 'healthy', path: String(sentAt.push(now()) - 1) }));
      calls.push(publishAll(client, 1, 1, () => `t${sentAt.length % count}`));
      await sleep(20);
    }
    await Promise.all(calls);
    const delays = () => sentAt.map((at, index) => sink.arrivals.get(`/healthy/${index}`)! - at).slice(50);
    await waitUntil(
      () => delays().every(Number.isFinite),
      60,
      () => 'The healthy endpoint still waits',
    );
    for (const share of [0.5, 0.99])
      report(`${figure(count)} dead endpoints: a healthy one's p${share * 100}`, percentile(delays(), share), 'ms');
    sink.close();
  });

const changes: Suite = ({ report, scale }) =>
  withCluster({}, async ({ client, sql }) => {
    const count = scaled(1_000_000, scale);
    const call = (method: string, path: string, json?: object) =>
      client.call(method, `/v1/endpoints/partner${path}`, json);
    await createEndpoint(client, { key: 'partner', url: 'http://127.0.0.1:1/' });
    await call('POST', '/pause');
    await client.sendAll(count, () => ({ endpoint: 'partner' }), { size: 1000 });
    let version = 0;
    const calls = {
      'a new URL and headers': () =>
        call('PATCH', '', { url: `http://127.0.0.1:1/${version++}`, headers: { Key: `${version}` } }),
      'new limits': () => call('PATCH', '', { rate: { limit: ++version, period_seconds: 1 }, parallelism: version }),
      'a new secret': () => call('POST', '/secret/rotate'),
    };
    const name = `${figure(count)} waiting`;
    for (const [what, change] of Object.entries(calls)) report(`${name}: ${what}`, await medianMs(9, change), 'ms');
    const began = now();
    report(`${name}: a delete answers in`, await medianMs(1, () => call('DELETE', '')), 'ms');
    const isEmpty = async () => (await sleep(250), (await sql('SELECT FROM work LIMIT 1')).length === 0);
    await waitUntil(isEmpty, 600, () => 'Work is left');
    report(`${name}: its work is cancelled in`, (now() - began) / 1000, 's');
  });

export default suiteOf({ 'fan-out': fanOut, publishing, dead, changes });
