import supertest from 'supertest';
import { clientFor } from '../support/client.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, receiver;
beforeAll(async () => {
  system = await startSystem();
  receiver = await system.receiver();
});
afterAll(() => system.close());

const dataOf = async (call, status = 200) => (await call.expect(status)).body.data;
const keysOf = (project) => `/v1/admin/projects/${project.id}/keys`;

test('a key stops at its expiry, with its portal links and its logins', async () => {
  const project = await system.project();
  await system.admin.post(keysOf(project), { expires_at: '2020-01-01T00:00:00Z' }).expect(422);
  const expires_at = new Date(Date.now() + 3_600_000).toISOString();
  const created = await dataOf(
    system.admin.post(keysOf(project), { expires_at, scopes: ['send', 'read', 'manage', 'payloads'] }),
    201,
  );
  expect(created).toMatchObject({ expires_at, last_used_at: null });

  const key = clientFor(system.url, created.api_key);
  const link = await dataOf(key.post('/v1/tenants/acme/portal'), 201);
  const portal = clientFor(system.url, new URL(link.url).hash.match(/[\w.-]{20,}/)[0]);
  const cookie = (await key.post('/admin/login').expect(200)).headers['set-cookie'];
  const statuses = async () =>
    [
      await key.get('/v1/usage'),
      await key.get('/v2/queues'),
      await portal.get('/portal/api/endpoints'),
      await supertest(system.url).get('/admin/api/session').set('Cookie', cookie),
    ].map(({ status }) => status);
  expect(await statuses()).toEqual([200, 200, 200, 200]);

  await system.sql(`UPDATE api_key SET expires_at = now() - interval '1 s' WHERE id = $1`, [created.id]);
  await until(async () => (await key.get('/v1/usage')).status === 401);
  expect(await statuses()).toEqual([401, 401, 401, 401]);
  expect((await key.get('/v1/usage')).body.error.message).toMatch(/^This API key expired at 20/);
});

test('a key that is about to expire is not trusted from memory', async () => {
  const key = await system.key(await system.project());
  await system.sql(`UPDATE api_key SET expires_at = now() + interval '3 s' WHERE id = $1`, [key.keyId]);
  await key.get('/v1/usage');
  await system.sql(`UPDATE api_key SET expires_at = now() - interval '1 s' WHERE id = $1`, [key.keyId]);
  await key.get('/v1/usage').expect(401);
});

test('a key shows its last use, which is written once for many calls', async () => {
  const project = await system.project();
  const [used, unused] = [await system.key(project), await system.key(project)];
  const lastUse = async ({ keyId }) =>
    (await dataOf(system.admin.get(keysOf(project)))).items.find(({ id }) => id === keyId).last_used_at;
  await used.get('/v1/usage').expect(200);
  const first = await until(() => lastUse(used));
  const other = clientFor((await system.addApi()).url, used.token);
  await other.get('/v1/usage').expect(200);
  expect([await lastUse(used), await lastUse(unused)]).toEqual([first, null]);

  await system.sql(`UPDATE api_key SET last_used_at = now() - interval '1 min' WHERE id = $1`, [used.keyId]);
  await until(async () => (await used.get('/v1/usage'), (await lastUse(used)) > first));
});

test('each delivery shows the key that created it, and lists and bulk calls filter on that', async () => {
  const project = await system.project();
  const [leaked, other] = [await system.key(project), await system.key(project)];
  await project.post('/v1/endpoints', { url: receiver.url, event_types: ['*'] }).expect(201);
  const sent = await leaked.send({ url: receiver.url, callback_url: receiver.url });
  const later = await leaked.send({ url: receiver.url, delay: '1h', callback_url: receiver.url });
  await leaked.post('/v1/events', { type: 'a', data: 1 }).expect(201);
  await leaked.post(`/v2/publish/${receiver.url}`, 'a').expect(201);
  await leaked.post(`/v2/trigger/${receiver.url}`, '{}').set('Upstash-Delay', '1h').expect(201);
  await project.reaches(sent, 'succeeded');
  const kept = await other.send({ url: receiver.url, delay: '1h' });
  const replay = await dataOf(other.post(`/v1/requests/${sent}/replay`), 201);
  expect((await project.detail(replay.id)).api_key_id).toBe(other.keyId);

  const filter = { api_key_id: leaked.keyId, status: 'scheduled' };
  expect(await dataOf(other.post('/v1/requests/cancel', { filter }))).toMatchObject({ count: 1 });
  expect([(await project.detail(later)).status, (await project.detail(kept)).status]).toEqual([
    'cancelled',
    'scheduled',
  ]);
  const { items } = await dataOf(project.get(`/v1/deliveries?api_key_id=${leaked.keyId}`));
  expect(items.map(({ kind }) => kind).sort()).toEqual([
    'callback',
    'callback',
    'message',
    'request',
    'request',
    'request',
    'step',
  ]);
  expect(new Set(items.map(({ api_key_id }) => api_key_id))).toEqual(new Set([leaked.keyId]));
  expect((await dataOf(system.get(`/v1/deliveries?api_key_id=${leaked.keyId}`))).items).toEqual([]);
});
