import { Webhook } from 'standardwebhooks';
import { dataOf, expectNoErrors, QUICK_RETRIES, sendMany } from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

async function setUp(respond) {
  const [project, target, listener] = [await system.project(), await system.receiver(respond), await system.receiver()];
  const { current } = await dataOf(project.get('/v1/signing-secrets'));
  const request = {
    url: target.url,
    headers: { Authorization: 'Bearer for-the-target' },
    backoff: QUICK_RETRIES,
    callback_url: `${listener.url}/any`,
    failure_callback_url: `${listener.url}/failure`,
  };
  /** The verified bodies by path, once all that the project owes has been delivered. */
  async function callbacks() {
    const unfinished = 'SELECT FROM delivery WHERE project_id = $1 AND finished_at IS NULL';
    await until(async () => (await system.sql(unfinished, [project.id])).length === 0);
    const bodies = listener.arrivals.map(({ url, text, headers }) => [url, new Webhook(current).verify(text, headers)]);
    return bodies.sort(([a], [b]) => a.localeCompare(b));
  }
  return { project, target, listener, request, callbacks };
}

test('a success is reported once, signed, with the summary and the last attempt, and costs nothing', async () => {
  const { project, listener, request, callbacks } = await setUp(({ index }) => (index === 0 ? 503 : 201));
  const id = await project.send(request);
  const last_attempt = { attempt_number: 2, status: 'succeeded', response_status_code: 201 };
  expect(await callbacks()).toMatchObject([['/any', { id, status: 'succeeded', attempt_count: 2, last_attempt }]]);
  expect(listener.arrivals[0].headers.authorization).toBeUndefined();
  expect((await dataOf(project.get('/v1/requests'))).items).toHaveLength(1);
  expect(await system.sql('SELECT sum(used)::int AS used FROM usage WHERE project_id = $1', [project.id])).toEqual([
    { used: 1 },
  ]);
});

test('a failure is reported to both', async () => {
  const { project, request, callbacks } = await setUp(() => ({ status: 500, body: 'out of order' }));
  const id = await project.send({ ...request, max_attempts: 2 });
  const body = {
    id,
    status: 'failed',
    failure_reason: 'exhausted',
    last_attempt: { response_excerpt: 'out of order' },
  };
  expect(await callbacks()).toMatchObject([
    ['/any', body],
    ['/failure', body],
  ]);
});

test('an expiry is reported, with no attempt', async () => {
  const { project, request, callbacks } = await setUp();
  await project.post('/v1/queues/default/pause').expect(200);
  await project.send({ ...request, callback_url: null, expires_at: new Date(Date.now() + 100).toISOString() });
  expect(await callbacks()).toMatchObject([['/failure', { failure_reason: 'expired', last_attempt: null }]]);
});

test('a cancel is reported, whether single, in bulk or of a running request', async () => {
  const release = latch();
  const { project, target, request, callbacks } = await setUp(() => release);
  const ids = await sendMany(project, 3, (n) => ({ ...request, delay: n < 2 ? '1h' : null }));
  await target.received();
  await project.post(`/v1/requests/${ids[0]}/cancel`).expect(200);
  await project.post('/v1/requests/cancel', { all: true }).expect(200);
  release.open(503);
  const bodies = await callbacks();
  expect(bodies.map(([path, { id, status }]) => `${path} ${status} ${id}`).sort()).toEqual(
    ids.map((id) => `/any cancelled ${id}`),
  );
});

test('callbacks and list items carry the metadata, with its numbers unrounded', async () => {
  const { project, listener, request } = await setUp();
  const metadata = '"metadata":{"order":12345678901234567890}';
  const send = (more) => project.send(`{${metadata},${JSON.stringify({ ...request, ...more }).slice(1)}`);
  await send();
  await project.post(`/v1/requests/${await send({ delay: '1h' })}/cancel`).expect(200);
  await listener.received(2);
  await project.send(request);
  await listener.received(3);
  const texts = listener.arrivals.map(({ text }) => /"metadata":\{.*?\}/.exec(text)[0]);
  expect(texts).toEqual([metadata, metadata, '"metadata":{}']);
  expect((await project.get('/v1/requests')).text.match(/"metadata":\{.*?\}/g)).toEqual(texts.reverse());
});

test('a callback outlives an error response and the deliverers that made it', async () => {
  const { project, listener, request, callbacks } = await setUp();
  listener.respond = ({ index }) => (index === 0 ? 503 : 200);
  await project.send(request);
  await listener.received();
  const retrying = `project_id = '${project.id}' AND kind = 'callback' AND attempts_made > 0`;
  await until(async () => (await system.sql(`SELECT FROM delivery WHERE ${retrying}`)).length === 1);
  await Promise.all(system.deliverers.map((deliverer) => deliverer.close()));
  await system.sql(`UPDATE work SET due_at = now() WHERE id IN (SELECT id FROM delivery WHERE ${retrying})`);
  await system.addDeliverer();
  const [first, second] = await callbacks();
  expect(second).toEqual(first);
  expect(listener.arrivals[1].headers['webhook-id']).toBe(listener.arrivals[0].headers['webhook-id']);
});

test("a callback's first replay is free, and further ones count against the plan", async () => {
  const project = await system.project({ monthly_requests: 3 });
  const [target, listener] = [await system.receiver(), await system.receiver()];
  const succeeded = (count) =>
    until(async () => {
      const { items } = await dataOf(project.get('/v1/deliveries?kind=callback&status=succeeded'));
      return items.length === count && items;
    });
  const replay = ({ id }) => project.post(`/v1/deliveries/${id}/replay`);
  const replayAll = () => project.post('/v1/deliveries/replay', { kind: 'callback', filter: { status: 'succeeded' } });
  const used = async () => (await dataOf(project.get('/v1/usage'))).monthly_requests.used;
  await project.send({ url: target.url, callback_url: listener.url });
  const [original] = await succeeded(1);

  // Of replays that arrive together, only one is the first.
  const together = await Promise.all(Array.from({ length: 6 }, () => replay(original)));
  expect(together.map(({ status }) => status).sort()).toEqual([201, 201, 201, 429, 429, 429]);
  expect(await used()).toBe(3);
  const [copy] = await succeeded(4);
  await replay(copy).expect(429, /allows 3 requests a month/);
  await replayAll().expect(429, /allows 3 requests a month/);

  // Callbacks are outside the limit on unfinished work, also when they are charged.
  const plan = { monthly_requests: 8, max_unfinished: 1 };
  await system.admin.patch(`/v1/admin/projects/${project.id}`, { plan }).expect(200);
  await project.send({ url: target.url, delay: '1h' });
  expect(await dataOf(replayAll())).toMatchObject({ count: 3, skipped: 1 });
  expect(await used()).toBe(7);
  await project.post('/v1/requests', { url: target.url }).expect(429, /allows 1 unfinished/);
});
