// Loads that make an api hold far more than their bodies. Each runs against a new api with a heap of 450 MB.
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { freePort } from '@sendwell/cli/local/free-port';
import { KB, MIB } from '@sendwell/core/bytes';
import { Pool } from 'undici';
import { Client } from './client.ts';
import { copyRow } from './fill.ts';
import { type Cluster, type Suite, suiteOf, withCluster } from './harness.ts';
import { peakMegabytes, spawnServer } from './processes.ts';

const MAX_MEGABYTES = 500;
const NOWHERE = 'http://127.0.0.1:1/';
const LATER = { url: NOWHERE, delay: '1d' };

interface Load {
  name: string;
  calls: number;
  path: string;
  /** Without one, the call is a GET. */
  body?: string;
  /** Whether these calls are within the documented limits, so that some must succeed. */
  isValid?: boolean;
  /** How long the caller waits before it reads a response. */
  readsAfterMs?: number;
  /** By default, the key of the default project. */
  token?: string;
}

const repeated = (item: string, count: number) => `[${`${item},`.repeat(count - 1)}${item}]`;
const tally = (statuses: number[]) =>
  [...new Set(statuses)]
    .sort((a, b) => a - b)
    .map((each) => [each, statuses.filter((one) => one === each).length] as const);

/** Gives the statuses, with 0 for a call that got no answer. */
async function apply(url: string, token: string, { calls, path, body, readsAfterMs = 0 }: Load): Promise<number[]> {
  const pool = new Pool(url);
  const headers = { authorization: `Bearer ${token}`, 'content-encoding': body ? 'gzip' : 'identity' };
  const request = { method: body ? 'POST' : 'GET', path, headers, body: body && gzipSync(body) };
  async function call(): Promise<number> {
    const response = await pool.request(request);
    await sleep(readsAfterMs);
    // The api may have dropped a caller who kept it waiting.
    await response.body.dump({ limit: Number.MAX_SAFE_INTEGER }).catch(() => {});
    return response.statusCode;
  }
  return Promise.all(Array.from({ length: calls }, () => call().catch(() => 0))).finally(() => pool.destroy());
}

/** Sends small and 100 KB requests by turns until `isDone`. */
async function standBy(client: Client, isDone: () => boolean) {
  const statuses: number[] = [];
  let slowestMs = 0;
  do {
    const body = JSON.stringify({ ...LATER, raw_body: 'x'.repeat(statuses.length % 2 ? 100 * KB : 500) });
    const began = performance.now();
    statuses.push((await client.raw('POST', '/v1/requests', body).catch(() => ({ status: 0 }))).status);
    slowestMs = Math.max(slowestMs, performance.now() - began);
    await sleep(50);
  } while (!isDone());
  return { statuses, slowestMs };
}

const under =
  (prepare: (cluster: Cluster) => Load[] | Promise<Load[]>): Suite =>
  ({ report }) =>
    withCluster({ deliverers: 0 }, async (cluster) => {
      const other = await cluster.admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name: 'other' });
      for (const load of await prepare(cluster)) {
        const port = await freePort();
        const url = `http://127.0.0.1:${port}`;
        const env = { ...cluster.env, PORT: String(port), NODE_OPTIONS: '--max-old-space-size=450' };
        const api = await spawnServer('api', env);
        const bystander = new Client(url, other.api_key, 1);
        try {
          // It has a connection already, as a proxy or a busy client would.
          await bystander.call('POST', '/v1/requests', LATER);
          let isDone = false;
          const [statuses, beside] = await Promise.all([
            apply(url, load.token ?? cluster.client.token, load).finally(() => (isDone = true)),
            standBy(bystander, () => isDone),
          ]);
          if (!(await bystander.raw('GET', '/readyz').catch(() => false)))
            throw new Error(`${load.name}: the api died`);
          const peak = peakMegabytes(api.pid);
          report(load.name, peak, 'MB at the peak');
          for (const [status, count] of tally(statuses)) report(`  Answered ${status}`, count, 'calls');
          for (const [status, count] of tally(beside.statuses))
            report(`  Another project was answered ${status}`, count, 'calls');
          report('  Its slowest call', beside.slowestMs, 'ms');

          const isSuccess = (status: number) => status >= 200 && status < 300;
          const isRefusal = (status: number) => (status >= 400 && status < 500) || status === 503;
          if (peak > MAX_MEGABYTES) throw new Error(`${load.name}: the api passed ${MAX_MEGABYTES} MB`);
          if (!statuses.every((each) => isSuccess(each) || isRefusal(each)))
            throw new Error(`${load.name}: a call failed`);
          if (load.isValid !== false && !statuses.some(isSuccess)) throw new Error(`${load.name}: no call got through`);
          if (!beside.statuses.every(isSuccess)) throw new Error(`${load.name}: another project was refused`);
        } finally {
          await Promise.all([bystander.close(), api.stop()]);
        }
      }
    });

const fanOut = under(async (cluster) => {
  const model = await cluster.client.call<{ id: string }>('POST', '/v1/endpoints', {
    url: NOWHERE,
    event_types: ['*'],
  });
  await copyRow(cluster, 'endpoint', model.id, 999, `'url', model.url || n`);
  const event = '{"type":"a","data":1}';
  const described = JSON.stringify({ type: 'a', data: 1, metadata: { text: 'x'.repeat(16_000) } });
  const path = '/v1/events/batch';
  return [
    { name: '1,000 events at once, each to 1,000 endpoints', calls: 1000, path: '/v1/events', body: event },
    { name: '6 batches that each make 100,000 requests', calls: 6, path, body: `{"events":${repeated(event, 100)}}` },
    {
      name: '6 batches that each copy 64 MB of metadata',
      calls: 6,
      path,
      body: `{"events":${repeated(described, 4)}}`,
    },
  ];
});

const json = under(() => {
  const common = { calls: 10, path: '/v1/requests/batch' };
  const batch = (fields: string, count: number) =>
    `{"requests":${repeated(`{"url":"${NOWHERE}","delay":"1d",${fields}}`, count)}}`;
  return [
    { ...common, name: '10 calls of 15 MB of [{},{},...]', body: repeated('{}', 5e6), isValid: false },
    { ...common, name: '10 batches of 15 such bodies of 1 MB', body: batch(`"body":${repeated('{}', 340_000)}`, 15) },
    { ...common, name: '10 batches of 15 texts of 1 MiB', body: batch(`"raw_body":"${'x'.repeat(MIB)}"`, 15) },
    {
      ...common,
      name: '10 batches with 240,000 exact numbers in metadata',
      body: batch(`"metadata":{"a":${repeated('1.0', 240)}}`, 1000),
    },
    {
      ...common,
      name: '10 batches with 480,000 objects in metadata',
      body: batch(`"metadata":{"a":${repeated('{}', 480)}}`, 1000),
    },
  ];
});

const reads = under(async ({ client, admin, sql }) => {
  const [project] = await sql<{ id: string }>('SELECT id FROM project WHERE is_default');
  const key = await admin.call<{ api_key: string }>('POST', `/v1/admin/projects/${project!.id}/keys`, {
    scopes: ['payloads'],
  });
  const metadata = { a: JSON.parse(repeated('{}', 5000)) as unknown };
  await client.sendAll(200, () => ({ ...LATER, metadata }), { size: 50 });
  const { id } = await client.call<{ id: string }>('POST', '/v1/requests', { ...LATER, raw_body: 'x'.repeat(MIB) });
  return [
    { name: '200 lists of 200 requests with 15 KB of metadata', calls: 200, path: '/v1/requests?limit=200' },
    {
      name: '1,000 reads of a 1 MiB payload, by a caller who is slow to take them',
      calls: 1000,
      path: `/v1/requests/${id}/payload`,
      readsAfterMs: 5000,
      token: key.api_key,
    },
  ];
});

/** The steps are submitted as the SDK would, and each of 50 parallel steps then fetches the journal. */
const journal = under(async ({ client }) => {
  const headers = { 'Upstash-Workflow-RunId': 'wfr_large', 'Upstash-Workflow-Sdk-Version': '1', 'Upstash-Delay': '1d' };
  await client.raw('POST', '/v2/batch/trigger', JSON.stringify([{ destination: NOWHERE, headers }]));
  const out = JSON.stringify('x'.repeat(1e6));
  for (let stepId = 1; stepId <= 20; stepId++) {
    const step = JSON.stringify({ stepId, stepName: `step ${stepId}`, stepType: 'Run', concurrent: 1, out });
    const { status, text } = await client.raw('POST', `/v2/publish/${NOWHERE}`, step, headers);
    if (status !== 201) throw new Error(`A step was answered ${status}: ${text}`);
  }
  const path = '/v2/workflows/runs/wfr_large';
  if ((await client.raw('GET', path)).text.length < 20e6) throw new Error('The journal lacks some results');
  return [{ name: '50 fetches of a journal with 20 results of 1 MB', calls: 50, path }];
});

export default suiteOf({ 'fan-out': fanOut, json, reads, journal });
