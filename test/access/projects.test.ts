import { clientFor } from '../support/client.ts';
import { ageOutcomes } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const LATER = { url: 'https://example.com/hook', delay: '30d' };

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

test('a project is created, changed, listed and deleted', async () => {
  const { admin } = system;
  const create = () =>
    admin
      .post('/v1/admin/projects', { name: 'shop', plan: { max_schedules: 2 } })
      .set('Idempotency-Key', 'shop')
      .expect(201);
  const { api_key, ...project } = (await create()).body.data;
  expect(project.plan).toEqual({
    monthly_requests: null,
    max_schedules: 2,
    max_unfinished: null,
    calls_per_second: null,
    history_retention_days: 30,
  });
  expect((await create()).body.data).toEqual({ ...project, api_key: null });

  const path = `/v1/admin/projects/${project.id}`;
  await admin.patch(path, { plan: { history_retention_days: 31 } }).expect(422);
  await admin.patch(path, {}).expect(200);
  const { plan } = (await admin.patch(path, { plan: { monthly_requests: 5 } }).expect(200)).body.data;
  expect(plan).toEqual({ ...project.plan, monthly_requests: 5 });
  expect((await admin.get('/v1/admin/projects?limit=1')).body.data).toMatchObject({
    items: [{ id: project.id, plan }],
    next_cursor: project.id,
  });

  const client = clientFor(system.url, api_key);
  await client.get(path).expect(401);
  await client.get('/v1/usage').expect(200);
  await admin.delete(path).expect(200);
  await admin.get(path).expect(404);
  await client.get('/v1/usage').expect(401);
});

test('a revoked key stops working in another process', async () => {
  const project = await system.project();
  const keys = `/v1/admin/projects/${project.id}/keys`;
  const { id, api_key } = (await system.admin.post(keys, { name: 'ci' }).expect(201)).body.data;
  const elsewhere = clientFor((await system.addApi()).url, api_key);
  await elsewhere.get('/v1/usage').expect(200);
  await system.admin.delete(`${keys}/${id}`).expect(200);
  await until(() => elsewhere.get('/v1/usage').expect(401));
  const listed = await system.admin.get(keys).expect(200);
  expect(listed.body.data.items.map((key) => key.revoked_at !== null)).toEqual([true, false]);
  expect(listed.text).not.toContain(api_key);
});

test('a new SENDWELL_API_KEY revokes the old one, which is never restored', async () => {
  const own = await startSystem({ deliverers: 0 });
  const id = await own.send(LATER);
  const next = 'n'.repeat(32);
  await own.addApi({ SENDWELL_API_KEY: next });
  const { url } = await own.addApi({ SENDWELL_ADMIN_TOKEN: '' });
  await clientFor(url, own.token).get('/v1/usage').expect(401);
  await clientFor(url, next).get(`/v1/requests/${id}`).expect(200);
  await clientFor(url, own.admin.token).get('/v1/admin/projects').expect(401);
  await own.close();
});

test('the monthly limit is exact under concurrency, and repeats and dedupe hits are free', async () => {
  const project = await system.project({ monthly_requests: 20 });
  const first = () =>
    project
      .post('/v1/requests', { ...LATER, dedupe_key: 'd' })
      .set('Idempotency-Key', 'first')
      .expect(201);
  await first();
  const clients = [project, clientFor((await system.addApi()).url, project.token)];
  const answers = await Promise.all(Array.from({ length: 60 }, (_, n) => clients[n % 2].post('/v1/requests', LATER)));
  expect(answers.map((each) => each.status).sort()).toEqual([...Array(19).fill(201), ...Array(41).fill(429)]);
  const { error } = (await project.post('/v1/requests/batch', { requests: [LATER, LATER] }).expect(429)).body;
  const usage = (await project.get('/v1/usage')).body.data;
  expect(error.details).toEqual({
    resource: 'monthly_requests',
    used: 20,
    limit: 20,
    requested: 2,
    resets_at: usage.resets_at,
  });
  expect(usage.monthly_requests).toEqual({ used: 20, limit: 20 });
  await first();
  await project.post('/v1/requests', { ...LATER, dedupe_key: 'd' }).expect(200);
});

test("finished work beyond the plan's history is hidden, and waiting work never is", async () => {
  const project = await system.project({ history_retention_days: 2 });
  const [old, waiting] = [await project.send(LATER), await project.send(LATER)];
  await project.post(`/v1/requests/${old}/cancel`).expect(200);
  await ageOutcomes(system, [old], 3);
  expect((await project.get('/v1/requests')).body.data).toMatchObject({
    items: [{ id: waiting }],
    has_hidden_history: true,
    history_retention_days: 2,
  });
  await project.get(`/v1/requests/${old}`).expect(404);
  const { details } = (await project.post(`/v1/requests/${old}/replay`).expect(429)).body.error;
  expect(Object.keys(details).sort()).toEqual(['limit', 'requested', 'resets_at', 'resource', 'used']);
});
