import { age, HOURLY, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, schedules;
beforeAll(async () => {
  system = await startSystem({ sweeps: true });
  schedules = schedulesOf(system);
});
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

test('a job schedule needs its trigger in the catalogue, and each run starts a chain under cron authority', async () => {
  const receiver = await system.receiver();
  const operation = { operationId: 'purge', tags: ['background'], responses: { 200: { description: 'Done' } } };
  const openapi = { openapi: '3.1.0', info: { title: 'App', version: '1' }, paths: { '/purge': { post: operation } } };
  const triggers = { 'cron:nightly': ['purge'] };
  await system.put('/v1/operations', { base_url: receiver.url, openapi, triggers }).expect(200);

  const job = { operation_id: 'purge', user_id: 'u1', request: { body: { days: 30 } } };
  await system.post('/v1/schedules', { name: 'weekly', timing: HOURLY, job }).expect(403);
  await schedules.create({ name: 'nightly', job, request: { url: receiver.url } }, 422);
  const { id } = await schedules.create({ name: 'nightly', job });
  await system.patch(`/v1/schedules/${id}`, { name: 'weekly' }).expect(403);
  expect(await schedules.patch(id, { overlap: 'allow' })).toMatchObject({ job, request: null });

  await age(system, id, 3600);
  const triggered = await schedules.act(id, 'trigger', 201);
  expect(await receiver.received(2)).toMatchObject(Array(2).fill({ url: '/purge', text: '{"days":30}' }));
  const { items } = (await system.get('/v1/jobs').expect(200)).body.data;
  const authority = { kind: 'cron', cron_job_name: 'nightly', user_id: 'u1' };
  expect(items).toMatchObject(Array(2).fill({ authority, parent_job_id: null }));
  expect(items.map((each) => each.id)).toContain(triggered.id);
  expect(items[0].original_request_id).not.toBe(items[1].original_request_id);
  expect(await schedules.patch(id, { request: { url: receiver.url } })).toMatchObject({ job: null });
});

test("a schedule's key finds its jobs, in the list and in a bulk call", async () => {
  const [project, receiver] = [await system.project(), await system.receiver(() => 400)];
  const openapi = { openapi: '3.1.0', paths: { '/purge': { post: { operationId: 'purge', tags: ['background'] } } } };
  const triggers = { 'cron:nightly': ['purge'] };
  await project.put('/v1/operations', { base_url: receiver.url, openapi, triggers }).expect(200);
  const own = schedulesOf(project);
  const run = async (key) => {
    await own.create({ name: 'nightly', key, job: { operation_id: 'purge', user_id: 'u1' } });
    return own.act(key, 'trigger', 201);
  };
  const [wanted] = [await run('wanted'), await run('other')];
  const dead = async (query) => (await project.get(`/v1/jobs?status=dead${query}`).expect(200)).body.data.items;
  await until(async () => (await dead('')).length === 2);

  expect(await dead('&schedule_id=wanted')).toMatchObject([{ id: wanted.id }]);
  const retried = await project.post('/v1/jobs/retry', { filter: { schedule_id: 'wanted' } }).expect(200);
  expect(retried.body.data.count).toBe(1);
});

test('a QStash schedule fans out to its URL group as it stands at each run, unseen by /v1', async () => {
  const receiver = await system.receiver();
  const addEndpoint = (path) =>
    system.post('/v2/topics/group/endpoints', { endpoints: [{ url: receiver.url + path }] }).expect(200);
  await addEndpoint('/a');
  const headers = { 'Upstash-Cron': '0 0 1 1 *', 'Upstash-Schedule-Id': 'shared-key' };
  expect((await system.post('/v2/schedules/group', 'hello').set(headers)).ok).toBe(true);
  await addEndpoint('/b');
  const [{ id }] = await system.sql(`SELECT id FROM schedule WHERE api = 'qstash'`);
  const makeDue = () => system.sql(`UPDATE schedule SET next_run_at = date_trunc('ms', now()) WHERE id = $1`, [id]);
  await makeDue();
  expect((await receiver.received(2)).map(({ url }) => url).toSorted()).toEqual(['/a', '/b']);

  await system.get(`/v1/schedules/${id}`).expect(404);
  await system.delete(`/v1/schedules/${id}`).expect(404);
  expect((await system.get('/v1/schedules?key=shared-key')).body.data.items).toEqual([]);
  expect(await schedules.occurrences(id)).toEqual([]);
  await schedules.create({ key: 'shared-key', request: { url: receiver.url } }, 201);

  await system.delete('/v2/topics/group').expect(200);
  await makeDue();
  const outcome = async () => (await system.sql('SELECT * FROM schedule WHERE id = $1', [id]))[0].last_run_outcome;
  await until(async () => (await outcome()) === 'skipped_unresolvable');
});

test('an occurrence that the deliverer may not send fails on record, with no connection', async () => {
  const strict = await startSystem({ deliverers: 0 });
  try {
    const receiver = await strict.receiver();
    const own = schedulesOf(strict);
    const { id } = await own.create({ request: { url: receiver.url } });
    await age(strict, id, 3600);
    await strict.addDeliverer({ SENDWELL_ALLOW_DESTINATIONS: '' });
    const occurrence = await until(async () => (await own.occurrences(id))[0]);
    await strict.reaches(occurrence.id, 'failed');
    expect(receiver.arrivals).toEqual([]);
  } finally {
    await strict.close();
  }
});

test('the console pages through the schedules of both APIs, and /v1 sees only its own', async () => {
  const project = await system.project();
  const { url } = await system.receiver();
  for (const key of ['a', 'b']) {
    await schedulesOf(project).create({ key, request: { url } });
    const headers = { 'Upstash-Cron': '0 0 1 1 *', 'Upstash-Schedule-Id': key };
    await project.post(`/v2/schedules/${url}`, 'hi').set(headers).expect(201);
  }
  const path = `/admin/api/projects/${project.id}/schedules`;
  const read = async (rest) => (await system.admin.get(path + rest).expect(200)).body.data;
  const first = await read('?limit=3');
  const items = [...first.items, ...(await read(`?cursor=${first.next_cursor}`)).items];
  expect(items.map(({ key, kind }) => `${key} ${kind}`)).toEqual(['b message', 'b request', 'a message', 'a request']);

  const { id } = items[0];
  expect(await read(`/${id}`)).toMatchObject({ kind: 'message', last_run_status: null });
  expect(await read('/b')).toMatchObject({ id: items[1].id });
  expect((await project.get('/v1/schedules')).body.data.items).toMatchObject([
    { id: items[1].id },
    { id: items[3].id },
  ]);
  await project.get(`/v1/schedules/${id}`).expect(404);
  await project.post(`/v1/schedules/${id}/pause`).expect(404);
  await project.delete(`/v1/schedules/${id}`).expect(404);
  await system.admin.delete(`${path}/${id}`).expect(200);
  await project.get('/v2/schedules/b').expect(404);
});
