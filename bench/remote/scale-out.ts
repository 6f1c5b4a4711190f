// Four apis and four deliverers serve one project, and then four. A lock or a row that a project's processes share shows
// as a lower rate for the one.
import { createWorkflow } from '@upstash/workflow/nextjs';
import { Client, inParallel } from '../client.ts';
import { type Cluster, scaled, type Suite } from '../harness.ts';
import { type Sink, startSink } from '../sink.ts';
import { now, waitUntil } from '../time.ts';
import { startApp } from '../workflow/app.ts';

const PROCESSES = 4;
const CALLERS = 64;
const ENDPOINTS = 200;
const STEPS = 5;
const LATER = { url: 'http://127.0.0.1/never', delay: '1d' };

/** Caller number n uses api n % 4, and project (n >> 2) % 4. So every api serves every project. */
type Setting = { clientOf: (n: number) => Client; projects: Client[]; apiUrls: string[]; sink: Sink };
type Load = (setting: Setting, count: number) => Promise<number>;

let serial = 0;

async function perSecond(count: number, work: () => Promise<unknown>): Promise<number> {
  const began = now();
  await work();
  return (count * 1000) / (now() - began);
}

const calling =
  (path: string, json: (n: number) => object, headers?: (n: number) => Record<string, string>): Load =>
  ({ clientOf }, count) =>
    perSecond(count, () =>
      inParallel(CALLERS, count, (n) => clientOf(n).call('POST', path, json(++serial), headers?.(serial))),
    );

const limitedEndpoints: Load = async ({ clientOf, sink }, count) => {
  const tenant = (n: number) => `limited-${n % ENDPOINTS}`;
  const before = sink.answered;
  return perSecond(count, async () => {
    await inParallel(CALLERS, count / 10, (n) => {
      const events = Array(10).fill({ type: 'order.paid', tenant: tenant(n), data: {} });
      return clientOf(n % ENDPOINTS).call('POST', '/v1/events/batch', { events });
    });
    await waitUntil(
      () => sink.answered >= before + count,
      120,
      () => `${sink.answered - before} events arrived`,
    );
  });
};

const workflowSteps: Load = async ({ projects, apiUrls }, count) => {
  let ran = 0;
  const define = () =>
    createWorkflow(async (context) => {
      for (let step = 0; step < STEPS; step++) await context.run(`step ${step}`, () => ++ran);
    });
  const apps = await Promise.all(projects.map(({ token }) => startApp(apiUrls, token, () => ({ steps: define() }))));
  const runs = Math.ceil(count / STEPS / 2 / apps.length);
  const total = runs * apps.length * STEPS;
  const rate = await perSecond(total, async () => {
    for (const { clients, urlOf } of apps)
      await clients[0]!.trigger(Array(runs).fill({ url: urlOf('steps'), disableTelemetry: true }));
    await waitUntil(
      () => ran >= total,
      120,
      () => `${ran} of ${total} steps ran`,
    );
  });
  const running = async ({ token, origin }: Client, index: number) => {
    const query = new URLSearchParams({ state: 'RUN_STARTED', count: '1', workflowUrl: apps[index]!.urlOf('steps') });
    const response = await fetch(`${origin}/v2/workflows/logs?${query.toString()}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    return ((await response.json()) as { runs: unknown[] }).runs.length > 0;
  };
  await waitUntil(
    async () => !(await Promise.all(projects.map(running))).includes(true),
    60,
    () => 'runs go on',
  );
  for (const app of apps) app.close();
  return rate;
};

const LOADS: Record<string, Load> = {
  'plain requests': calling('/v1/requests', () => LATER),
  'requests with a dedupe key': calling('/v1/requests', (n) => ({ ...LATER, dedupe_key: `key-${n % 2000}` })),
  jobs: calling('/v1/jobs', (n) => ({
    operation_id: 'work',
    enqueued_by_operation_id: 'start',
    authority: { kind: 'request', user_id: 'user', request_id: `request-${n}` },
    run_at: new Date(Date.now() + 86_400_000),
  })),
  events: calling('/v1/events', () => ({ type: 'order.paid', tenant: 'paused', data: {} })),
  'QStash messages with deduplication': calling(
    `/v2/publish/${LATER.url}`,
    () => ({}),
    (n) => ({ 'Upstash-Delay': '1d', 'Upstash-Deduplication-Id': `id-${n}` }),
  ),
  'workflow triggers': calling(
    `/v2/trigger/${LATER.url}`,
    () => ({}),
    () => ({ 'Upstash-Delay': '1d' }),
  ),
  'events to limited endpoints, delivered': limitedEndpoints,
  'workflow steps': workflowSteps,
};

async function newSetting({ admin }: Cluster, apiUrls: string[], sink: Sink, count: number): Promise<Setting> {
  const clients: Client[][] = [];
  for (let project = 0; project < count; project++) {
    const { api_key } = await admin.call<{ api_key: string }>('POST', '/v1/admin/projects', { name: 'bench' });
    clients.push(apiUrls.map((url) => new Client(url, api_key)));
  }
  const clientOf = (n: number) => clients[(n >> 2) % count]![n % PROCESSES]!;
  const projects = clients.map(([first]) => first!);
  const endpoint = { url: sink.url, event_types: ['*'] };
  for (const client of projects) {
    const paths = {
      '/start': { post: { operationId: 'start' } },
      '/work': { post: { operationId: 'work', tags: ['background'] } },
    };
    const catalogue = { base_url: sink.url, openapi: { openapi: '3.1.0', paths }, triggers: { start: ['work'] } };
    await client.call('PUT', '/v1/operations', catalogue);
    const { id } = await client.call<{ id: string }>('POST', '/v1/endpoints', { ...endpoint, tenant: 'paused' });
    await client.call('POST', `/v1/endpoints/${id}/pause`);
  }
  await inParallel(8, ENDPOINTS, (n) =>
    clientOf(n).call('POST', '/v1/endpoints', { ...endpoint, tenant: `limited-${n}`, parallelism: 2 }),
  );
  return { clientOf, projects, apiUrls, sink };
}

export async function scaleOut(cluster: Cluster, { report, scale }: Parameters<Suite>[0]): Promise<void> {
  const apiUrls = [cluster.url];
  for (let more = 1; more < PROCESSES; more++)
    apiUrls.push((await Promise.all([cluster.addApi(), cluster.addDeliverer()]))[0]);
  const sink = await startSink();
  const [one, four] = [await newSetting(cluster, apiUrls, sink, 1), await newSetting(cluster, apiUrls, sink, 4)];
  const count = scaled(300, scale) * 10;
  for (const [name, load] of Object.entries(LOADS)) {
    await load(four, count);
    // In the order A B B A, so that the processes' warming up favours neither.
    const rates = [];
    for (const setting of [one, four, four, one]) rates.push(await load(setting, count));
    const [ofOne, ofFour] = [(rates[0]! + rates[3]!) / 2, (rates[1]! + rates[2]!) / 2];
    report(
      `${name}, one project`,
      ofOne,
      `a second (${(ofOne / ofFour).toFixed(2)} of four projects' ${Math.round(ofFour)})`,
    );
  }
  sink.close();
}
