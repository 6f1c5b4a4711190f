import { once } from 'node:events';
import { describeRoutes } from '@sendwell/api/start';
import * as sdk from '@sendwell/sdk/index';
import express from 'express';
import { testCatalogue } from '../support/jobs.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const BIG = 9007199254740993n;

let system, receiver, client, admin;
const calls = [];

const noting = async (url, init) => {
  const response = await fetch(url, init);
  if (response.ok) calls.push({ ...init, path: new URL(url).pathname });
  return response;
};

beforeAll(async () => {
  system = await startSystem();
  receiver = await system.receiver(({ url }) => (url === '/bad' ? 400 : 200));
  client = new sdk.Sendwell({ url: system.url, apiKey: system.token, fetch: noting });
  admin = new sdk.SendwellAdmin({ url: system.url, adminToken: system.admin.token, fetch: noting });
});
afterAll(() => system.close());

async function all(list) {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}

const arrivalAt = (path) => until(() => receiver.arrivals.find(({ url }) => url === path));

test('big integers keep their digits in bodies, metadata and filters', async () => {
  let deep = { id: BIG };
  for (let depth = 0; depth < 97; depth++) deep = { deep };
  const metadata = { order: BIG, deep };
  const { id } = await client.requests.create({ url: `${receiver.url}/big`, body: { id: BIG }, metadata });
  const arrival = await arrivalAt('/big');
  expect(arrival.text).toBe(`{"id":${BIG}}`);
  const { current } = await client.signingSecrets.get();
  const delivery = await sdk.verifyDelivery(arrival, { secrets: current });
  expect([delivery.requestId, delivery.attempt, delivery.json().id]).toEqual([id, 1, BIG]);
  expect((await client.requests.get(id)).metadata).toEqual(metadata);
  expect((await client.requests.list({ metadata: { order: BIG } })).items).toMatchObject([{ id }]);
});

test('an answer that is lost on its way back makes no second request', async () => {
  let tries = 0;
  const lossy = (...call) => fetch(...call).then((answer) => (tries++ ? answer : Promise.reject(new Error('reset'))));
  const { requests } = new sdk.Sendwell({ url: system.url, apiKey: system.token, fetch: lossy });
  const { id } = await requests.create({ url: receiver.url, queue: 'lossy', delay: '1h' });
  expect([tries, await all(client.requests.list({ queue: 'lossy' }))]).toMatchObject([2, [{ id }]]);
});

test('a list gives one page when awaited, and every item when iterated', async () => {
  const batch = Array.from({ length: 205 }, () => ({ url: receiver.url, queue: 'pages', delay: '1h' }));
  const { items } = await client.requests.createBatch(batch);
  const filter = { queue: 'pages', status: ['scheduled', 'queued'], created_after: new Date(0) };
  expect((await client.requests.list(filter)).items).toHaveLength(50);
  expect((await all(client.requests.list(filter))).map(({ id }) => id)).toEqual(items.map(({ id }) => id).reverse());
  expect(await client.requests.cancelMany({ filter })).toMatchObject({ count: 205 });
});

test('requests are sent raw, moved, cancelled and replayed', async () => {
  const send = { method: 'PUT', content_type: 'image/png', headers: { 'X-A': 'b' }, max_attempts: 2 };
  await client.requests.quickSend(`${receiver.url}/raw?a=1`, Uint8Array.of(0, 255), send);
  const arrival = await arrivalAt('/raw?a=1');
  expect(arrival).toMatchObject({ method: 'PUT', headers: { 'content-type': 'image/png', 'x-a': 'b' } });
  expect([...arrival.body]).toEqual([0, 255]);

  const { id } = await client.requests.create({ url: receiver.url, delay: '90d' });
  const at = new Date(Date.now() + 3_600_000);
  expect((await client.requests.move(id, { scheduled_at: at })).scheduled_at).toBe(at.toISOString());
  expect((await client.requests.cancel(id)).status).toBe('cancelled');
  await client.requests.replay(id, { url: `${receiver.url}/again` });
  await arrivalAt('/again');

  await system.reaches((await client.requests.create({ url: `${receiver.url}/bad` })).id, 'failed');
  expect(await client.requests.replayMany({ filter: { response_status: 400 } })).toMatchObject({ count: 1 });
});

test('each API error has its class', async () => {
  const invalid = await client.requests.createBatch([{ url: 'nowhere' }]).catch((error) => error);
  expect(invalid).toBeInstanceOf(sdk.ValidationError);
  expect(Object.keys(invalid.details)).toEqual(['requests.0.url']);
  await expect(client.requests.get('req_none')).rejects.toThrow(sdk.NotFoundError);
  const stranger = new sdk.Sendwell({ url: system.url, apiKey: 'wrong' });
  await expect(stranger.usage.get()).rejects.toThrow(sdk.UnauthorizedError);
  const create = (body) => client.requests.create({ url: receiver.url, body }, { idempotencyKey: 'für 你' });
  await create(1);
  await expect(create(2)).rejects.toThrow(sdk.ConflictError);
  await expect(client.requests.quickSend(receiver.url, 'x'.repeat(2 ** 20 + 1))).rejects.toThrow(
    sdk.PayloadTooLargeError,
  );
});

test('a schedule lives its life', async () => {
  const { schedules } = client;
  const timing = { type: 'cron', expression: '0 9 1 1 *', timezone: 'Asia/Tokyo' };
  const { runs } = await schedules.preview({ timing, after: new Date('2040-06-01'), count: 1 });
  expect(runs.map(Date.parse)).toEqual([Date.UTC(2041, 0)]);
  const { id } = await schedules.create({ name: 'a', timing, request: { url: `${receiver.url}/tick`, body: [BIG] } });
  await schedules.update(id, { name: 'b', request: (await schedules.get(id)).request });
  await schedules.pause(id);
  expect(await all(schedules.list({ status: 'paused' }))).toMatchObject([{ id, name: 'b' }]);
  expect((await schedules.resume(id)).status).toBe('active');
  await schedules.trigger(id);
  await schedules.createBatch([
    { name: 'c', key: 'user/1', timing, request: { url: receiver.url, expires_after: '1h' } },
  ]);
  expect(await all(schedules.list({ q: 'USER/' }))).toMatchObject([{ name: 'c' }]);
  await schedules.delete('user/1');
  expect((await arrivalAt('/tick')).text).toBe(`[${BIG}]`);
  expect(await schedules.delete(id)).toEqual({ id, deleted: true });
});

test('queues are set, paused and deleted, whatever their names hold', async () => {
  const [{ queues }, name] = [client, 'mail #1? 50%'];
  await queues.set(name, { parallelism: 2 });
  await queues.pause(name);
  expect(await queues.get(name)).toMatchObject({ name, parallelism: 2, paused: true });
  expect((await queues.resume(name)).paused).toBe(false);
  expect((await all(queues.list({ limit: 1 }))).map((queue) => queue.name)).toContain(name);
  expect(await queues.delete(name)).toEqual({ name, deleted: true });
  expect(await all(client.destinations.list())).toMatchObject([{ origin: receiver.url }]);
});

test('a job reaches an express route that verifies it, during a rotation too', async () => {
  const { assertion } = await client.signingSecrets.rotate({ secret: 'assertion' });
  const guard = sdk.requireJob({ secrets: [assertion.current, assertion.previous], operationId: 'file' });
  const seen = [];
  const app = express().post('/api/files/:id', guard, (req, res) => res.json(seen.push([req.body, res.locals.job])));
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const paths = { '/files/{id}': { post: { operationId: 'file', tags: ['background'] } } };
    const catalogue = testCatalogue(`http://127.0.0.1:${server.address().port}/api`, paths);
    await client.operations.set({ ...catalogue, triggers: { start: ['file'], file: ['file'] } });
    expect((await client.operations.get()).operations).toHaveLength(3);
    const request = { path_params: { id: "a/b ü'" }, query: { q: "it's a&b" }, body: { id: BIG } };
    const root = { enqueued_by_operation_id: 'start', authority: { kind: 'request', user_id: 'u', request_id: 'r' } };
    const { job } = await client.jobs.enqueue({ operation_id: 'file', request, ...root });
    await until(async () => (await client.jobs.get(job.id)).job.status === 'succeeded');
    expect(seen).toMatchObject([[{ id: BIG }, { jobId: job.id, userId: 'u' }]]);

    const child = { operation_id: 'file', request, parent_job_id: job.id, delay_ms: 3_600_000 };
    const { id } = (await client.jobs.enqueue(child)).job;
    expect(await all(client.jobs.list({ parent_job_id: job.id }))).toMatchObject([{ id }]);
    expect((await client.jobs.cancel(id)).job.status).toBe('cancelled');
    expect((await client.jobs.retry(id)).job.status).toBe('pending');
    await until(() => seen.length === 2);
    await client.jobs.enqueue(child);
    expect((await client.jobs.cancelChain('r')).count).toBe(1);
  } finally {
    server.close().closeAllConnections();
  }
});

test('a key with the scope reads a payload, and the audit lists it', async () => {
  const { id } = await client.requests.create({ url: receiver.url, raw_body: 'hello', delay: '1h' });
  await expect(client.requests.payload(id)).rejects.toThrow(sdk.ForbiddenError);
  const { project_id } = await client.usage.get();
  const { api_key } = await admin.keys.create(project_id, { name: 'support', scopes: ['payloads'] });
  const support = new sdk.Sendwell({ url: system.url, apiKey: api_key, fetch: noting });
  expect(atob((await support.requests.payload(id)).body_base64)).toBe('hello');
  expect(await all(client.audit.list({ resource_id: id }))).toMatchObject([{ actor: { name: 'support' } }]);
  expect(await client.deliveries.get(id)).toEqual(await client.requests.get(id));
});

test('alerts are set and tested, and a kept response is read', async () => {
  await client.alerts.set({ url: `${receiver.url}/alerts` });
  const { id } = await client.alerts.test();
  await arrivalAt('/alerts');
  expect((await client.alerts.get()).recent).toContainEqual(expect.objectContaining({ id, type: 'test' }));
  expect(await client.alerts.delete()).toEqual({ deleted: true });
  const request = await client.requests.create({ url: receiver.url, keep_response: true });
  expect(await until(() => client.requests.response(request.id))).toMatchObject({ status: 200, truncated: false });
});

test('an endpoint lives its life, and gets the events of its tenant', async () => {
  const { endpoints, events, eventTypes } = client;
  await eventTypes.set('order.paid', { description: 'Paid', example: { id: BIG } });
  expect(await all(eventTypes.list())).toEqual([await eventTypes.get('order.paid')]);
  const input = { url: `${receiver.url}/events`, key: 'acme/1', tenant: 'acme', event_types: ['order.*'] };
  const { id, secret } = await endpoints.create(input);
  await endpoints.pause('acme/1');
  const event = await events.create({ type: 'order.paid', tenant: 'acme', data: { id: BIG } });
  await events.createBatch([{ type: 'other', data: null }]);
  await endpoints.update(id, { name: 'Acme' });
  expect(await endpoints.get(id)).toMatchObject({ name: 'Acme', status: 'paused', counts: { queued: 1 } });
  await endpoints.resume(id);
  const delivery = await sdk.verifyDelivery(await arrivalAt('/events'), { secrets: secret });
  expect(delivery.json().data.id).toBe(BIG);
  expect(await all(events.list({ tenant: 'acme' }))).toMatchObject([{ id: event.id }]);
  expect((await events.get(event.id)).requests).toMatchObject([{ endpoint_id: id }]);
  const { api_key } = await admin.keys.create((await client.usage.get()).project_id, { scopes: ['payloads'] });
  const support = new sdk.Sendwell({ url: system.url, apiKey: api_key, fetch: noting });
  expect(atob((await support.events.payload(event.id)).body_base64)).toBe(delivery.body.toString());
  await system.reaches((await endpoints.test(id)).id, 'succeeded');
  expect(await endpoints.rotateSecret(id)).toEqual(await endpoints.secret(id));
  expect(await all(endpoints.list({ q: 'ACME' }))).toHaveLength(1);
  expect((await client.portal.link('acme')).url).toContain(`${system.url}/portal/`);
  expect(await client.portal.set({ frame_origins: ['https://a.test'] })).toEqual(await client.portal.get());
  expect(await client.portal.link('acme', { read_only: true })).toMatchObject({ read_only: true });
  expect(await client.portal.endLinks('acme')).toEqual({ count: 2 });
  expect(await endpoints.recover(id, { since: new Date(0) })).toMatchObject({ resent: 0 });
  await until(async () => (await all(client.stats.list({ endpoint_id: id }))).length > 0);
  expect(await client.events.erase(event.id)).toMatchObject({ erased: true });
  await Promise.all([endpoints.delete(id), eventTypes.delete('order.paid')]);
  const { sources } = client;
  const { url: calledAt } = await sources.create({ key: 'stripe', scheme: 'stripe', secret: 'a' });
  expect(await sources.update('stripe', { secret: 'b' })).toEqual(await sources.get('stripe'));
  expect(await sources.secret('stripe')).toMatchObject({ current: 'b', previous: 'a' });
  expect([await sources.pause('stripe'), await sources.resume('stripe')]).toMatchObject([
    { status: 'paused' },
    { status: 'active' },
  ]);
  expect(await all(sources.list())).toMatchObject([{ url: calledAt }]);
  await sources.delete('stripe');
  expect(await client.tenants.erase('nobody')).toEqual({ erased: true, count: 0 });
  expect(await client.deliveries.eraseMany({ kind: 'all', filter: { tenant: 'nobody' } })).toMatchObject({ count: 0 });
});

test('deliveries of any kind, and jobs, are listed, cancelled and sent again', async () => {
  const { id } = await client.requests.create({ url: receiver.url, delay: '1h', queue: 'kinds' });
  expect(await all(client.deliveries.list({ queue: 'kinds' }))).toMatchObject([{ id, kind: 'request' }]);
  expect(await client.deliveries.sendNowMany({ kind: 'all', filter: { queue: 'other' } })).toMatchObject({ count: 0 });
  const later = await client.requests.create({ url: (await system.receiver()).url, delay: '1h' });
  expect(await client.deliveries.sendNow(later.id)).toMatchObject({ status: 'queued' });
  expect(await client.deliveries.cancel(id)).toMatchObject({ status: 'cancelled' });
  expect(await client.deliveries.replay(id)).toMatchObject({ replayed_from_request_id: id });
  const selection = { kind: 'request', filter: { queue: 'kinds', status: 'cancelled' } };
  expect(await client.deliveries.replayMany(selection)).toMatchObject({ count: 0, skipped: 1 });
  expect(await client.deliveries.cancelMany(selection)).toMatchObject({ count: 0 });
  for (const method of ['retryMany', 'cancelMany'])
    expect(await client.jobs[method]({ filter: { user_id: 'nobody' } })).toMatchObject({ count: 0 });
});

test('a configuration is applied', async () => {
  const config = { queues: { declared: { parallelism: 2 } } };
  expect(await client.config.apply({ config })).toMatchObject({ changes: [{ key: 'declared', action: 'create' }] });
  expect(await client.queues.get('declared')).toMatchObject({ parallelism: 2 });
});

test('the admin client manages projects and keys', async () => {
  const { id } = await admin.projects.create({ name: 'a' });
  await admin.projects.update(id, { plan: { monthly_requests: 0 } });
  expect(await all(admin.projects.list())).toContainEqual(await admin.projects.get(id));
  const key = await admin.keys.create(id, { name: 'ci' });
  const tenant = new sdk.Sendwell({ url: system.url, apiKey: key.api_key });
  await expect(tenant.requests.create({ url: receiver.url })).rejects.toThrow(sdk.PlanLimitError);
  await admin.keys.revoke(id, key.id);
  expect((await all(admin.keys.list(id))).filter((each) => each.revoked_at)).toMatchObject([{ name: 'ci' }]);
  expect(await admin.projects.delete(id)).toEqual({ id, deleted: true });
  expect((await client.usage.get()).monthly_requests.used).toBeGreaterThan(205);
});

// Last, because it looks back on the calls of the tests above.
test('every route of /v1 was called, with an idempotency key exactly where the route honours one', () => {
  const { project, admin: adminRoutes } = describeRoutes();
  const routes = [...project, ...adminRoutes];
  const routeOf = ({ method, path }) =>
    routes.find((route) => {
      const pattern = route.path.replace(/:\w+/g, '[^/]+').replace(/\*\w+/, '.+');
      return route.method === method.toLowerCase() && new RegExp(`^/v1${pattern}$`).test(path);
    });
  const called = calls.map((call) => `${routeOf(call).operationId} ${'idempotency-key' in call.headers}`);
  expect(new Set(called)).toEqual(new Set(routes.map((route) => `${route.operationId} ${route.idempotent ?? false}`)));
});
