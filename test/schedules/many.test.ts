import { cliFor } from '../support/cli.ts';
import { jobsProject } from '../support/jobs.ts';
import { age, HOURLY, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

const request = { url: 'http://127.0.0.1:9/' };
const item = (key, fields = {}) => ({ name: `Schedule ${key}`, key, timing: HOURLY, request, ...fields });
const items = (count) => Array.from({ length: count }, (_, index) => item(`k${index}`));
const batch = (project, schedules) => project.post('/v1/schedules/batch', { schedules });
const list = async (project, query = {}) =>
  (await project.get('/v1/schedules').query(query).expect(200)).body.data.items;
const keysOf = (schedules) => schedules.map(({ key }) => key);

describe('a batch', () => {
  test('creates requests and jobs in order, and replaces by key as a single call does', async () => {
    const project = await jobsProject(system);
    const schedules = schedulesOf(project);
    const { url } = project.receiver;
    const first = await schedules.create(item('old', { request: { url, headers: { 'X-Token': 'kept' } } }));
    const given = [
      ...items(997),
      item('old', { request: { url, headers: { 'X-Token': '[REDACTED]' }, body: 'BODY' } }),
      item('job', {
        name: 'nightly',
        request: null,
        job: { operation_id: 'work', user_id: 'u', request: { body: 'BODY' } },
      }),
      item(null, { name: 'a "quoted", {odd} \\ NULL' }),
    ];
    const text = JSON.stringify({ schedules: given }).replaceAll('"BODY"', '{"b":1.0,"1":2}');
    const saved = (await project.post('/v1/schedules/batch', text).expect(201)).body.data.items;
    expect(keysOf(saved)).toEqual(keysOf(given));
    expect(saved[997]).toMatchObject({ id: first.id, next_run_at: first.next_run_at });
    expect(await list(project, { limit: 3 })).toEqual([saved[999], saved[998], saved[996]]);

    await schedules.act('old', 'trigger', 201);
    await project.receiver.received();
    await schedules.act('job', 'trigger', 201);
    const sent = '{"b":1.0,"1":2}';
    expect(await project.receiver.received(2)).toMatchObject([
      { text: sent, headers: { 'x-token': 'kept' } },
      { text: sent },
    ]);
  });

  test('saves nothing if any item is wrong, and names each', async () => {
    const project = await jobsProject(system);
    const problems = async (schedules) => Object.keys((await batch(project, schedules).expect(422)).body.error.details);
    const wrong = items(120)
      .with(70, item('a', { request: { url: 'nowhere' } }))
      .with(119, item('b', { request: null }));
    expect(await problems(wrong)).toEqual(['schedules.70.request.url', 'schedules.119.request']);
    expect(await problems([item('a'), item('b'), item('a')])).toEqual(['schedules.2.key']);
    expect(await problems([item('a'), null])).toEqual(['schedules.1']);
    expect([await problems([]), await problems(items(1001))]).toEqual([['schedules'], ['schedules']]);
    const job = item('j', { request: null, job: { operation_id: 'work', user_id: 'u' } });
    expect((await batch(project, [item('a'), job]).expect(403)).body.error.message).toMatch(/^schedules\.1: /);
    expect(await list(project)).toEqual([]);
  });

  test('counts only its new schedules against the plan', async () => {
    const project = await system.project({ max_schedules: 3 });
    await batch(project, items(2)).expect(201);
    expect((await batch(project, items(4)).expect(429)).body.error.details).toMatchObject({ used: 2, requested: 2 });
    await batch(project, items(3)).expect(201);
    expect(await list(project)).toHaveLength(3);
  });

  test('makes one schedule for each key, whatever runs beside it', async () => {
    const project = await system.project();
    const given = items(60);
    const singles = given.slice(50).map((each) => project.post('/v1/schedules', each));
    const answers = await Promise.all([batch(project, given), batch(project, given.toReversed()), ...singles]);
    expect(answers.filter(({ ok }) => !ok)).toEqual([]);
    expect(await list(project, { limit: 200 })).toHaveLength(60);
  });

  test('is made once under an idempotency key', async () => {
    const project = await system.project();
    const send = () =>
      batch(project, [item(null)])
        .set('Idempotency-Key', 'once')
        .expect(201);
    expect((await send()).body.data).toEqual((await send()).body.data);
    expect(await list(project)).toHaveLength(1);
  });
});

test('q finds part of a name or a key in any case, and every character stands for itself', async () => {
  const project = await system.project();
  const signs = '100%_[a].*\\(^$|{+?})';
  await batch(project, [item('a', { name: 'Émile Отчёт 会議' }), item('User-42'), item('c', { name: signs })]).expect(
    201,
  );
  const found = async (q, more?) => keysOf(await list(project, { q, ...more }));
  for (const q of ['éMILE', 'оТЧЁТ', ' 会議 ']) expect(await found(q)).toEqual(['a']);
  for (const q of [signs, '%', '_', '.', '\\']) expect(await found(q)).toEqual(['c']);
  expect(await found('user-4')).toEqual(['User-42']);
  expect(await found('user-4', { status: 'paused' })).toEqual([]);
  expect(await found('')).toHaveLength(3);
  expect(await list(system, { q: 'émile' })).toEqual([]);
  await project.get('/v1/schedules?q=%00').expect(422);
});

test('a key works in place of an id, in its own project only, and an id wins over a key', async () => {
  const project = await system.project();
  const schedules = schedulesOf(project);
  const { id } = await schedules.create(item('user/42: é'));
  const key = encodeURIComponent('user/42: é');
  await schedules.create(item(id));
  expect([(await schedules.read(key)).id, (await schedules.read(id)).id]).toEqual([id, id]);
  expect(await schedules.patch(key, { name: 'b' })).toMatchObject({ id, name: 'b' });
  expect(await schedules.act(key, 'pause')).toMatchObject({ id, status: 'paused' });
  expect(await schedules.act(key, 'resume')).toMatchObject({ id, status: 'active' });
  const run = await schedules.act(key, 'trigger', 201);
  expect(await schedules.occurrences(key)).toMatchObject([{ id: run.id, schedule_id: id }]);
  const cancel = await project.post('/v1/requests/cancel', { filter: { schedule_id: 'user/42: é' } }).expect(200);
  expect(cancel.body.data.count).toBe(1);
  await system.delete(`/v1/schedules/${key}`).expect(404);
  expect((await project.delete(`/v1/schedules/${key}`).expect(200)).body.data).toEqual({ id, deleted: true });
  await project.get(`/v1/schedules/${key}`).expect(404);
});

test('expires_after counts from the planned time, so a run that is made up too late is not sent', async () => {
  const schedules = schedulesOf(system);
  const receiver = await system.receiver();
  const create = (expires_after, status?) =>
    schedules.create({ request: { url: `${receiver.url}/${expires_after}`, expires_after } }, status);
  for (const wrong of [0, -1, 'soon', '11000d', true]) await create(wrong, 422);
  const [late, inTime] = [await create('5m'), await create(1200)];
  expect([late.request.expires_after, inTime.request.expires_after]).toEqual(['5m', 1200]);
  await age(system, [late.id, inTime.id], 3600 + 600);
  const runOf = async ({ id }, status) =>
    system.reaches(await until(async () => (await schedules.occurrences(id))[0]?.id), status);
  expect(await runOf(late, 'failed')).toMatchObject({ failure_reason: 'expired' });
  const sent = await runOf(inTime, 'succeeded');
  expect(Date.parse(sent.expires_at) - Date.parse(sent.scheduled_at)).toBe(1_200_000);
  expect(receiver.arrivals).toMatchObject([{ url: '/1200' }]);
  expect((await schedules.patch(late.id, { request: { expires_after: null } })).request.expires_after).toBeUndefined();
});

test('the CLI imports a file, names a bad line, searches, and updates by key', async () => {
  const project = await system.project();
  const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: project.token });
  const fileOf = (schedules) =>
    cli.file('s.jsonl', `\uFEFF\r\n${schedules.map((each) => JSON.stringify(each)).join('\r\n')}`);
  try {
    const bad = await cli.run(['schedules', 'import', fileOf([...items(1000), item('x', { name: '' })])]);
    expect(bad).toMatchObject({ code: 2, stderr: expect.stringMatching(/first 1,000.*s\.jsonl:1002: name: /s) });
    const fixed = [item('k1'), item('x', { request: { ...request, headers: { A: 'b' } } })];
    expect(await cli.json(['schedules', 'import', fileOf(fixed)])).toEqual({ count: 2 });
    expect(keysOf(await cli.json(['schedules', 'list', '--search', 'K999']))).toEqual(['k999']);
    const move = 'schedules update x --url http://127.0.0.1:10 --clear-headers --expires-after 10m';
    const moved = (await cli.json(move.split(' '))).request;
    expect([moved.headers, moved.expires_after]).toEqual([{}, '10m']);
  } finally {
    await cli.close();
  }
});
