import { scheduleDetail, schedulePage } from '@sendwell/core/schedules/schemas';
import { every, HOURLY, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';

let system, schedules, receiver, request;
beforeAll(async () => {
  system = await startSystem();
  schedules = schedulesOf(system);
});
beforeEach(async () => {
  receiver = await system.receiver();
  request = { url: `${receiver.url}/run` };
});
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

const problems = async (call) => (await call.expect(422)).body.error.details;

test('a schedule shows its body but never its header values, and is stored encrypted', async () => {
  const timing = { type: 'cron', expression: '0 9 * * MON-FRI', timezone: 'Europe/Berlin' };
  const secret = { ...request, body: { word: 'plainbody' }, headers: { 'X-Token': 'plaintoken' }, retry: 3 };
  const created = scheduleDetail.parse(await schedules.create({ key: 'shown', timing, request: secret }));
  expect(created).toMatchObject({
    timing,
    status: 'active',
    missed_runs: 'latest',
    overlap: 'allow',
    last_run_at: null,
    last_run_outcome: null,
    request: { ...secret, headers: { 'X-Token': '[REDACTED]' } },
  });
  expect(await schedules.read(created.id)).toEqual(created);

  const page = schedulePage.parse((await system.get('/v1/schedules?key=shown').expect(200)).body.data);
  expect(page.items).toMatchObject([{ id: created.id, url: request.url, retry: 3 }]);
  const preview = await system.post('/v1/schedules/preview', { timing, after: created.created_at }).expect(200);
  expect(preview.body.data.runs).toHaveLength(5);
  expect(preview.body.data.runs[0]).toBe(created.next_run_at);
  const [row] = await system.sql(`SELECT schedule::text || encode(template, 'escape') AS text FROM schedule`);
  expect(row.text).not.toMatch(/plain(body|token)/);
});

test.each([
  [{ timing: { type: 'cron', expression: '' } }, 'timing.expression', /empty/],
  [{ timing: { type: 'cron', expression: '5 4' } }, 'timing.expression', /5 fields/],
  [{ timing: { type: 'cron', expression: '0 0 31 2 *' } }, 'timing.expression', /never fire/],
  [{ timing: { type: 'cron', expression: '@daily', timezone: 'Mars/Olympus' } }, 'timing.timezone', /time zone/],
  [{ timing: every(0) }, 'timing.every_seconds', /from 1/],
  [{ name: 'a\0b' }, 'name', /NUL/],
  [{ request: null }, 'request', /Required/],
  [{ request: { url: 'https://[::ffff:10.0.0.1]/' } }, 'request.url', /./],
  [{ request: { url: 'http://127.0.0.1/', delay: 5 } }, 'request.delay', /Unknown/],
  [{ request: { url: 'http://127.0.0.1/', retry: 1, max_attempts: 5 } }, 'request.retry', /max_attempts/],
  [{ request: { url: 'http://127.0.0.1/', headers: { A: '[REDACTED]' } } }, 'request.headers.A', /no stored/],
])('%j is a 422 that names the cause', async (fields, path, cause) => {
  const details = await problems(system.post('/v1/schedules', { name: 'bad', timing: HOURLY, request, ...fields }));
  expect(details).toEqual({ [path]: [expect.stringMatching(cause)] });
});

test('a key updates its schedule, keeps the next run unless the timing changes, and leaves it paused', async () => {
  const first = await schedules.create({ key: 'a:b', request });
  expect(Date.parse(first.next_run_at) - Date.parse(first.created_at)).toBe(3_600_000);
  const same = await schedules.create({ key: 'a:b', name: 'renamed', request }, 200);
  expect(same).toMatchObject({ id: first.id, name: 'renamed', next_run_at: first.next_run_at });
  const retimed = await schedules.create({ key: 'a:b', timing: every(600), request }, 200);
  expect(Date.parse(retimed.next_run_at) - Date.parse(retimed.updated_at)).toBe(600_000);

  const paused = { status: 'paused', next_run_at: null };
  expect(await schedules.act(first.id, 'pause')).toMatchObject(paused);
  expect(await schedules.create({ key: 'a:b', request }, 200)).toMatchObject(paused);
  expect(await schedules.patch(first.id, { timing: every(900) })).toMatchObject(paused);
  expect(await schedules.act(first.id, 'resume')).toMatchObject({ status: 'active', next_run_at: expect.any(String) });

  const other = await schedules.create({ request });
  await system.patch(`/v1/schedules/${other.id}`, { key: 'a:b' }).expect(409);
});

test('what is read can be written back, and [REDACTED] keeps a value only for the same origin', async () => {
  const { id, request: shown } = await schedules.create({ request: { ...request, headers: { 'X-Token': 'kept' } } });
  expect((await schedules.patch(id, { request: shown })).request).toEqual(shown);
  await schedules.patch(id, { request: { url: `${receiver.url}/moved`, headers: { 'x-token': '[REDACTED]' } } });
  await schedules.act(id, 'trigger', 201);
  expect(await receiver.received()).toMatchObject([{ url: '/moved', text: '', headers: { 'x-token': 'kept' } }]);

  const { url } = await system.receiver();
  const details = await problems(system.patch(`/v1/schedules/${id}`, { request: { ...shown, url } }));
  expect(details).toEqual({ 'request.headers.X-Token': [expect.stringMatching(/new origin/)] });
});

test('a move to another origin must restate or clear the stored headers', async () => {
  const { id } = await schedules.create({ request: { ...request, headers: { 'X-Token': 'old' } } });
  const other = await system.receiver();
  const details = await problems(system.patch(`/v1/schedules/${id}`, { request: { url: other.url } }));
  expect(details).toEqual({ 'request.headers': [expect.stringMatching(/new origin/)] });
  expect((await schedules.read(id)).request.url).toBe(request.url);

  await schedules.patch(id, { request: { url: other.url, headers: { 'X-Token': 'new' } } });
  await schedules.act(id, 'trigger', 201);
  expect(await other.received()).toMatchObject([{ headers: { 'x-token': 'new' } }]);
  expect((await schedules.patch(id, { request: { ...request, headers: null } })).request.headers).toEqual({});
  await schedules.patch(id, { request: { url: other.url } });
});

test('a patch changes only the fields that it names', async () => {
  const { id } = await schedules.create({ overlap: 'skip', request: { ...request, body: 1, retry: 2, queue: 'q' } });
  const changed = await schedules.patch(id, { request: { raw_body: 'text', retry: 0, queue: null } });
  expect(changed).toMatchObject({
    overlap: 'skip',
    request: { ...request, body: null, raw_body: 'text', retry: 0, queue: 'default' },
  });
});

test('a trigger runs a paused schedule once, digit for digit, and a repeat is the same run', async () => {
  const body = '{"id":9007199254740993,"odd":"\\u0000\\ud800"}';
  const json = `{"name":"n","timing":${JSON.stringify(HOURLY)},"request":{"url":"${request.url}","body":${body}}}`;
  const created = await system.post('/v1/schedules', json).expect(201);
  expect(created.text).toContain(body);
  const { id } = created.body.data;
  await schedules.act(id, 'pause');

  const trigger = () => system.post(`/v1/schedules/${id}/trigger`).set('Idempotency-Key', 'once').expect(201);
  const [first, repeat] = await Promise.all([trigger(), trigger()]);
  expect(repeat.body.data).toEqual(first.body.data);
  expect(await receiver.received()).toMatchObject([{ text: body }]);
  expect(await schedules.occurrences(id)).toMatchObject([{ id: first.body.data.id }]);
  expect(await schedules.read(id)).toMatchObject({ status: 'paused', last_run_outcome: 'enqueued' });
});

test('concurrent creates with one idempotency key make one schedule', async () => {
  const create = () => system.post('/v1/schedules', { name: 'n', timing: HOURLY, request }).set('Idempotency-Key', 'k');
  const answers = await Promise.all(Array.from({ length: 8 }, () => create().expect(201)));
  expect(new Set(answers.map(({ body }) => body.data.id)).size).toBe(1);
});

test("lists page and filter, and another project's schedule is a 404", async () => {
  const project = await system.project();
  const own = schedulesOf(project);
  const ids = [];
  for (const name of 'abc') ids.unshift((await own.create({ name, request })).id);
  await own.act(ids[1], 'pause');
  const list = async (query) => (await project.get(`/v1/schedules?${query}`).expect(200)).body.data;
  const first = await list('limit=2');
  const second = await list(`limit=2&cursor=${first.next_cursor}`);
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(ids);
  expect(second.next_cursor).toBeNull();
  expect((await list('status=paused')).items).toMatchObject([{ id: ids[1] }]);
  expect((await list('status=active')).items).toMatchObject([{ id: ids[0] }, { id: ids[2] }]);

  const path = `/v1/schedules/${ids[0]}`;
  for (const method of ['get', 'patch', 'delete']) await system[method](path).expect(404);
  for (const action of ['pause', 'resume', 'trigger']) await system.post(`${path}/${action}`).expect(404);
  await project.delete(path).expect(200);
  await project.get(path).expect(404);
});

test("a plan's number of schedules is exact under concurrency, and an update or a delete leaves room", async () => {
  const project = await system.project({ max_schedules: 3 });
  const create = (key) => project.post('/v1/schedules', { name: 'n', key, timing: HOURLY, request });
  const answers = await Promise.all([...'abcdefgh'].map(create));
  const [made, refused] = [201, 429].map((status) => answers.filter((each) => each.status === status));
  expect([made.length, refused.length]).toEqual([3, 5]);
  expect(refused[0].body.error).toMatchObject({
    code: 'plan_limit_exceeded',
    details: { resource: 'schedules', used: 3, limit: 3, requested: 1, resets_at: null },
  });
  await create(made[0].body.data.key).expect(200);
  await project.delete(`/v1/schedules/${made[0].body.data.id}`).expect(200);
  await create('z').expect(201);
});
