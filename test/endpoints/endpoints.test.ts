import { randomBytes } from 'node:crypto';
import { MAX_SUBSCRIBERS_WITHOUT_TENANT } from '@sendwell/endpoints/rules/endpoints/model';
import { Database, lock } from '@sendwell/store/db/sql';
import { dataOf, endpointProject, isSignedWith, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { latch } from '../support/receiver.ts';
import { makeCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

const setUp = async (respond?) => [await endpointProject(system), await system.receiver(respond)];
const NOWHERE = 'http://127.0.0.1:1';

test.concurrent('a change of URL, headers and secret applies to what is waiting, with no charge', async () => {
  const [project, old] = await setUp();
  const moved = await system.receiver();
  const endpoint = await project.endpoint({ key: 'p', url: `${old.url}/v1?a=1`, headers: { 'X-Key': 'first' } });
  const early = await project.send({ endpoint: 'p', path: 'early' });
  await project.reaches(early, 'succeeded');
  await project.act(endpoint, 'pause');
  const request = { endpoint: 'p', path: '/orders/7?b=2', headers: { 'X-Own': 'mine' }, body: 1, dedupe_key: 'k' };
  const id = await project.send({ ...request, callback_url: `${old.url}/callback` });
  expect((await project.detail(id)).waiting.reason).toBe('endpoint_paused');

  const move = { url: `${moved.url}/v2` };
  expect(Object.keys(await problemsOf(project.patch('/v1/endpoints/p', move)))).toEqual(['headers']);
  await problemsOf(project.patch('/v1/endpoints/p', { ...move, headers: { 'X-Key': '[REDACTED]' } }));
  await project.change(endpoint, { ...move, headers: { 'X-Key': 'second' } });
  await project.post('/v1/requests', { ...request, body: 2 }).expect(200);
  const { current, previous } = await project.act(endpoint, 'secret/rotate');
  await project.act(endpoint, 'resume');

  const [arrival] = await moved.received();
  expect(arrival).toMatchObject({
    url: '/v2/orders/7?b=2',
    text: '2',
    headers: { 'x-key': 'second', 'x-own': 'mine' },
  });
  const secrets = [current, previous, (await project.read('/signing-secrets')).current];
  expect([previous, ...secrets.map((secret) => isSignedWith(secret, arrival))]).toEqual([
    endpoint.secret,
    true,
    true,
    false,
  ]);
  const shown = { endpoint_id: endpoint.id, url: `${moved.url}/v2/orders/7?b=2` };
  expect(await project.reaches(id, 'succeeded')).toMatchObject(shown);
  expect(JSON.parse((await old.received(2))[1].text)).toMatchObject(shown);
  expect((await project.detail(early)).url).toBe(`${old.url}/v1/early?a=1`);
  expect((await project.read('/usage')).monthly_requests.used).toBe(2);
});

test.concurrent('a key updates its endpoint and keeps the secret, and a repeat changes nothing', async () => {
  const [project] = await setUp();
  const secret = `whsec_${randomBytes(24).toString('base64')}`;
  const input = { url: NOWHERE, key: 'k', tenant: 't', secret, headers: { A: 'hidden' }, parallelism: 2 };
  const create = () => project.post('/v1/endpoints', input).set('Idempotency-Key', 'i').expect(201);
  const first = await dataOf(create());
  expect(first).toMatchObject({ secret, headers: { A: '[REDACTED]' }, parallelism: 2, status: 'active' });
  const again = { url: NOWHERE, key: 'k', name: 'Émile', secret: `whsec_${'A'.repeat(32)}`, parallelism: null };
  const updated = await dataOf(project.post('/v1/endpoints', again).expect(200));
  expect(updated).toMatchObject({ id: first.id, secret, tenant: 't', headers: first.headers, parallelism: null });
  expect(await dataOf(create())).toEqual(first);
  const other = await project.endpoint({ url: NOWHERE });
  await project.patch(`/v1/endpoints/${other.id}`, { key: 'k', parallelism: 1 }).expect(409);
  expect(await project.read(`/endpoints/${other.id}`)).toMatchObject({ key: null, parallelism: null });
  await project.act(other, 'pause');
  const idsFor = async (query) => (await project.read(`/endpoints?${query}`)).items.map(({ id }) => id);
  const found = await Promise.all(['q=%C3%A9MI', 'tenant=t', 'status=paused', 'q=%25'].map(idsFor));
  expect(found).toEqual([[first.id], [first.id], [other.id], []]);
  expect(await project.read('/endpoints/k')).toMatchObject({ parallelism: null, counts: { queued: 0 } });
  expect((await project.read('/queues')).items).toEqual([]);
  for (const name of ['k', first.id]) await system.get(`/v1/endpoints/${name}`).expect(404);
  await problemsOf(system.post('/v1/requests', { endpoint: first.id }));
});

/** Gives the project as many copies of the endpoint as may receive events. */
const fillSubscribers = ({ id }) =>
  system.sql(
    `INSERT INTO endpoint (id, project_id, tenant, url, event_types, keep_response, credentials, created_at, updated_at)
     SELECT id || n, project_id, tenant, url, '{*}', keep_response, credentials, created_at, updated_at
     FROM endpoint, generate_series(1, $2::int) AS n WHERE id = $1`,
    [id, MAX_SUBSCRIBERS_WITHOUT_TENANT],
  );

test.concurrent('a change that is refused for the limit on subscribers saves no limits', async () => {
  const project = await endpointProject(system);
  const endpoint = await project.endpoint({ url: NOWHERE });
  await fillSubscribers(endpoint);
  const patch = { event_types: ['*'], parallelism: 1 };
  await project.patch(`/v1/endpoints/${endpoint.id}`, patch).expect(422, /can receive events/);
  expect(await system.sql('SELECT FROM queue WHERE project_id = $1', [project.id])).toEqual([]);
});

test.concurrent('a change that loses the last place for a subscriber to another keeps its old limits', async () => {
  const project = await endpointProject(system);
  const limits = { parallelism: 5, ordered: false, rate: { limit: 2, period_seconds: 60 } };
  const endpoint = await project.endpoint({ url: NOWHERE, ...limits });
  const db = new Database(system.env.DATABASE_URL, { size: 1 });
  let refusal;
  try {
    await db.transaction(async (sql) => {
      await lock(sql, `endpoints ${project.id}`);
      const patch = { event_types: ['*'], parallelism: 1, ordered: true, rate: null };
      refusal = project.patch(`/v1/endpoints/${endpoint.id}`, patch).then(({ status }) => status);
      const blocked = 'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))';
      await until(async () => (await sql.query(blocked)).length > 0);
      await fillSubscribers(endpoint);
    });
  } finally {
    await db.close();
  }
  expect(await refusal).toBe(422);
  expect(await project.read(`/endpoints/${endpoint.id}`)).toMatchObject({ ...limits, event_types: [] });
});

test('an endpoint and its limits are saved together or not at all', async () => {
  const project = await endpointProject(system);
  const endpoint = await project.endpoint({ key: 'p', url: NOWHERE, parallelism: 5 });
  const stored = () =>
    Promise.all(
      ['endpoint', 'queue'].map((table) => system.sql(`SELECT * FROM ${table} WHERE project_id = $1`, [project.id])),
    );
  const before = await stored();
  const input = { url: `${NOWHERE}/moved`, parallelism: 1, rate: { limit: 2, period_seconds: 60 } };
  await system.sql(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'It fails'; END$$`);
  for (const table of ['endpoint', 'queue']) {
    await system.sql(`CREATE TRIGGER fail AFTER INSERT OR UPDATE ON ${table} FOR EACH ROW
      WHEN (NEW.project_id = '${project.id}') EXECUTE FUNCTION fail()`);
    await project.patch(`/v1/endpoints/${endpoint.id}`, input).expect(503);
    for (const key of ['p', 'new']) await project.post('/v1/endpoints', { ...input, key }).expect(503);
    expect(await stored()).toEqual(before);
    await system.sql(`DROP TRIGGER fail ON ${table}`);
  }
});

test.concurrent('a change of limits covers the attempts under way and the work that waits', async () => {
  const release = latch();
  const [project, receiver] = await setUp(({ text }) => (text === '1' ? release.then(() => 200) : 200));
  const endpoint = await project.endpoint({ key: 'p', url: receiver.url });
  await project.send({ endpoint: 'p', body: 1 });
  await receiver.received();
  const limits = { ordered: true, rate: { limit: 100, period_seconds: 1.5 } };
  expect(await project.change(endpoint, limits)).toMatchObject(limits);
  const id = await project.send({ endpoint: 'p', body: 2 });
  await until(async () => (await system.sql(`SELECT FROM work WHERE id = $1 AND status = 'blocked'`, [id])).length > 0);
  await project.change(endpoint, { ordered: false, rate: null });
  await project.reaches(id, 'succeeded');
  release.open();
});

test.concurrent('bad input gets a 422 that names the field', async () => {
  const [project] = await setUp();
  const [one, two] = [await makeCertificate(), await makeCertificate()];
  const auth = { type: 'oauth2', token_url: NOWHERE, client_id: 'a', client_secret: 'b' };
  for (const [field, input] of [
    ['url', { url: 'ftp://example.com' }],
    ['secret', { secret: 'whsec_c2hvcnQ=' }],
    ['secret', { secret: 'x'.repeat(40) }],
    ['event_types.0', { event_types: ['a*b'] }],
    ['auth.token_url', { auth: { ...auth, token_url: 'http://example.com/token' } }],
    ['headers', { auth, headers: { authorization: 'x' } }],
    ['tls.cert', { tls: { cert: one.cert.replace(/\n.{20}/, '\n'), key: one.key } }],
    ['tls.key', { tls: { cert: one.cert, key: two.key } }],
    ['tls.key', { tls: { cert: one.cert } }],
    ['tls.ca', { tls: { ca: 'nonsense' } }],
  ]) {
    expect(Object.keys(await problemsOf(project.post('/v1/endpoints', { url: NOWHERE, ...input })))).toEqual([field]);
  }
  const tls = { cert: `\ufeff${one.cert.replaceAll('\n', '\r\n  ')}`, key: one.key.replaceAll('\n', '\\n') };
  const endpoint = await project.endpoint({ url: `${NOWHERE}/base`, tenant: 't', tls, auth });
  const patch = (body) => problemsOf(project.patch(`/v1/endpoints/${endpoint.id}`, body));
  expect(Object.keys(await patch({ tenant: 'u', url: 'http://127.0.0.1:2' }))).toEqual(['tenant', 'auth', 'tls']);
  expect(await patch({ auth: { ...endpoint.auth, token_url: `${NOWHERE}/other` } })).toHaveProperty([
    'auth.client_secret',
  ]);
  await project.change(endpoint, { url: endpoint.url, auth: endpoint.auth, tls: endpoint.tls });
  for (const [field, input] of [
    ['path', { path: '/a/%2e%2E/../x' }],
    ['path', { path: '//example.com' }],
    ['queue', { queue: 'q' }],
    ['url', { url: NOWHERE }],
    ['endpoint', { endpoint: 'none' }],
    ['path', { endpoint: null, url: NOWHERE, path: '/a' }],
  ]) {
    const problems = await problemsOf(project.post('/v1/requests', { endpoint: endpoint.id, ...input }));
    expect(Object.keys(problems)).toEqual([field]);
  }
});

test.concurrent('its limits and defaults hold, and lists and replays find its requests', async () => {
  let [running, most, status] = [0, 0, 400];
  const [project, receiver] = await setUp(async () => {
    most = Math.max(most, ++running);
    await new Promise(setImmediate);
    running--;
    return { status, body: 'answer' };
  });
  await project.endpoint({ key: 'p', url: receiver.url, ordered: true, max_attempts: 3, keep_response: true });
  const requests = Array.from({ length: 6 }, (_, index) => ({ endpoint: 'p', path: `/${index}`, timeout_seconds: 7 }));
  await project.post('/v1/requests/batch', { requests }).expect(201);
  const [{ id }] = await project.listed('endpoint_id=p&status=failed', 6);
  await project.listed(`host=127.0.0.1:${receiver.port}&status=failed`, 6);
  expect([most, receiver.arrivals.map(({ url }) => url)]).toEqual([1, requests.map(({ path }) => path)]);
  expect(await project.detail(id)).toMatchObject({ max_attempts: 3, timeout_seconds: 7, keep_response: true });
  await until(async () => (await project.read('/endpoints/p')).health === 'failing');
  expect((await project.read('/destinations')).items).toEqual([]);
  status = 200;
  expect(await dataOf(project.post('/v1/requests/replay', { filter: { endpoint_id: 'p' } }))).toMatchObject({
    count: 6,
  });
  await project.listed('endpoint_id=p&status=succeeded', 6);
});

test.concurrent("a schedule keeps its endpoint through a change of that endpoint's key", async () => {
  const [project, receiver] = await setUp();
  const endpoint = await project.endpoint({ key: 'p', url: receiver.url });
  const request = { endpoint: 'p', path: '/tick', headers: { A: 'b' } };
  const timing = { type: 'interval', every_seconds: 3600 };
  const schedule = await dataOf(project.post('/v1/schedules', { name: 's', key: 's', timing, request }));
  await project.patch('/v1/schedules/s', { request: schedule.request }).expect(200);
  await project.patch('/v1/schedules/s', { request: { endpoint: 'p' } }).expect(200);
  await problemsOf(project.patch('/v1/schedules/s', { request: { url: receiver.url } }));
  await project.change(endpoint, { key: 'q' });
  await project.post('/v1/schedules/s/trigger').expect(201);
  expect(await receiver.received()).toMatchObject([{ url: '/tick', headers: { a: 'b' } }]);
});

test.concurrent('a delete cancels all its waiting work, paused or not yet due', async () => {
  const [project, receiver] = await setUp();
  const endpoint = await project.endpoint({ key: 'p', url: receiver.url });
  await project.act(endpoint, 'pause');
  const requests = Array.from({ length: 900 }, (_, index) => ({ endpoint: 'p', delay: index % 3 ? null : '1h' }));
  requests[899].callback_url = `${receiver.url}/callback`;
  const { items } = await dataOf(project.post('/v1/requests/batch', { requests }));
  await project.delete('/v1/endpoints/p').expect(200);
  await project.get(`/v1/endpoints/${endpoint.id}`).expect(404);
  await project.listed('status=queued,scheduled,delivering,failed', 0);
  expect((await receiver.received()).map(({ text }) => JSON.parse(text).status)).toEqual(['cancelled']);
  await project.post(`/v1/requests/${items[0].id}/replay`).expect(409);
  const filter = { endpoint_id: endpoint.id, status: 'cancelled' };
  expect(await dataOf(project.post('/v1/requests/replay', { filter }))).toMatchObject({ count: 0, skipped: 900 });
  await project.endpoint({ key: 'p', url: receiver.url });
});

test.concurrent('a 410 to an event disables it, its work fails at once, and a replay sends that later', async () => {
  let status = 410;
  const [project, receiver] = await setUp(() => status);
  const alerts = await system.receiver();
  await project.put('/v1/alerts', { url: alerts.url }).expect(200);
  const rate = { limit: 2, period_seconds: 3600 };
  const endpoint = await project.endpoint({ url: receiver.url, event_types: ['*'], rate });
  await project.reaches(await project.send({ endpoint: endpoint.id }), 'failed');
  expect((await project.read(`/endpoints/${endpoint.id}`)).status).toBe('active');
  const later = await project.send({ endpoint: endpoint.id, delay: '1d' });
  await project.publish();
  expect((await project.reaches(later, 'failed')).failure_reason).toBe('endpoint-disabled');
  const shown = await project.read(`/endpoints/${endpoint.id}`);
  expect(shown).toMatchObject({ status: 'disabled', status_reason: expect.stringContaining('410') });
  const event = await project.publish();
  expect(await project.listed(`event_id=${event.id}&status=failed`, 1)).toMatchObject([{ attempt_count: 0 }]);
  await until(() => alerts.arrivals.some(({ text }) => JSON.parse(text).type === 'endpoint.disabled'));

  status = 200;
  await project.change(endpoint, { rate: null });
  expect(await project.act(endpoint, 'resume')).toMatchObject({ status: 'active', status_reason: null });
  await project.post('/v1/requests/replay', { filter: { event_id: event.id } }).expect(200);
  await project.listed(`event_id=${event.id}&status=succeeded`, 1);
});

test.concurrent('a dead endpoint holds only its own work, which a new URL releases', async () => {
  const [project, receiver] = await setUp(({ url }) => (url === '/dead' ? 503 : 200));
  const dead = await project.endpoint({ url: `${receiver.url}/dead`, backoff: { initial_ms: 1 }, max_attempts: 50 });
  const healthy = await project.endpoint({ url: `${receiver.url}/fine` });
  await project.post('/v1/requests/batch', { requests: Array(20).fill({ endpoint: dead.id }) }).expect(201);
  await until(async () => (await project.read(`/endpoints/${dead.id}`)).health === 'held');
  await project.reaches(await project.send({ endpoint: healthy.id }), 'succeeded');
  expect((await project.change(dead, { url: `${receiver.url}/new` })).health).not.toBe('held');
  await project.listed(`endpoint_id=${dead.id}&status=succeeded`, 20);
});
