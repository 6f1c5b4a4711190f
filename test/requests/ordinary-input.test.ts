import { cliFor } from '../support/cli.ts';
import { jobsProject, rootJob, testCatalogue } from '../support/jobs.ts';
import { HOURLY, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => {
  system = await startSystem();
  // Prisma imports its compiler on first use, which Jest refuses once one of the concurrent tests has ended.
  await system.get('/v1/schedules').expect(200);
});
afterAll(() => system.close());

describe('a JSON body arrives as it was written', () => {
  const WRITTEN = String.raw`{"name": "x \u00e9\/", "2027": "b", "2026": {"9": 1.10, "1": [ ]}}`;
  const SENT = String.raw`{"name":"x \u00e9\/","2027":"b","2026":{"9":1.10,"1":[]}}`;
  const body = 'the body';
  const textOf = (input) => JSON.stringify(input).replaceAll(`"${body}"`, WRITTEN);
  const post = async (client, path, input) =>
    (await client.post(path).type('json').send(textOf(input)).expect(201)).body.data;
  const texts = async (receiver, count) => (await receiver.received(count)).map(({ text }) => text);

  test.concurrent('from a request, its replay and a batch', async () => {
    const receiver = await system.receiver();
    const request = { url: receiver.url, body };
    const { id } = await post(system, '/v1/requests', request);
    await system.reaches(id, 'succeeded');
    await system.post(`/v1/requests/${id}/replay`).expect(201);
    await post(system, '/v1/requests/batch', { requests: [request, request] });
    expect(await texts(receiver, 4)).toEqual(Array(4).fill(SENT));
  });

  test.concurrent('from a schedule, also after a change to its other fields', async () => {
    const receiver = await system.receiver();
    const { id } = await post(system, '/v1/schedules', {
      name: 'a',
      timing: HOURLY,
      request: { url: receiver.url, body },
    });
    expect((await system.patch(`/v1/schedules/${id}`, { request: { retry: 1 } })).text).toContain(SENT);
    await schedulesOf(system).act(id, 'trigger', 201);
    expect(await texts(receiver, 1)).toEqual([SENT]);
  });

  test.concurrent('from a job and a job schedule, and a query keeps its order', async () => {
    const project = await jobsProject(system);
    const request = { body, query: { z: 1, YEAR: 2 } };
    const call = (path, input) =>
      project.post(path).type('json').send(textOf(input).replace('YEAR', '2027')).expect(201);
    await call('/v1/jobs', rootJob({ request }));
    const job = { operation_id: 'work', user_id: 'u', request };
    const { id } = (await call('/v1/schedules', { name: 'nightly', timing: HOURLY, job })).body.data;
    await schedulesOf(project).act(id, 'trigger', 201);
    expect(await project.receiver.received(2)).toMatchObject(
      Array(2).fill({ text: SENT, url: '/api/work?z=1&2027=2' }),
    );
  });

  test.concurrent('from the command line and an import', async () => {
    const receiver = await system.receiver();
    const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: system.token });
    const file = cli.file('requests.jsonl', textOf({ url: receiver.url, body }));
    await Promise.all([cli.json(['send', receiver.url, '-d', WRITTEN]), cli.json(['import', file])]).finally(cli.close);
    expect(await texts(receiver, 2)).toEqual([SENT, SENT]);
  });

  test.concurrent('unless only its escapes put it over the limit', async () => {
    const receiver = await system.receiver();
    const send = (count) =>
      system
        .post('/v1/requests')
        .type('json')
        .send(`{"url":"${receiver.url}","body":{"a":"${'\\u00e9'.repeat(count)}","1":1}}`);
    await send(2 ** 19).expect(422);
    await send(200_000).expect(201);
    expect(await texts(receiver, 1)).toEqual([`{"a":"${'é'.repeat(200_000)}","1":1}`]);
  });
});

describe('times', () => {
  const url = 'https://example.com';

  test.each([
    ['2030-05-01T09:00+02:00', '2030-05-01T09:00:00+02:00'],
    ['2030-05-01 07:00:00+00', '2030-05-01T07:00:00+00:00'],
    ['2030-05-01T09:00:00+0200', '2030-05-01T09:00:00+02:00'],
    ['2030-05-01 09:00:00 +0200', '2030-05-01T09:00:00+02:00'],
    ['2030-05-01T09:00+02:00[Europe/Berlin]', '2030-05-01T09:00:00+02:00'],
    ['2030-05-01 07:00:00,000 UTC', '2030-05-01T07:00:00.000Z'],
  ])('%s is read as %s', async (scheduled_at, shown) => {
    expect((await system.detail(await system.send({ url, scheduled_at }))).scheduled_at).toBe(shown);
    const { runs } = (await system.post('/v1/schedules/preview', { timing: HOURLY, after: scheduled_at })).body.data;
    expect(runs[0]).toBe('2030-05-01T08:00:00.000Z');
    await system.post(`/v1/send/${url}`).set('Sendwell-Scheduled-At', scheduled_at).expect(201);
    // The + is left unescaped, as people type it.
    await system.get(`/v1/requests?created_before=${scheduled_at}`).expect(200);
  });

  test.each(['2030-05-01T09:00', '2030-05-01T09:00:00[Europe/Berlin]'])('%s has no offset', async (scheduled_at) => {
    expect((await system.post('/v1/requests', { url, scheduled_at }).expect(422)).text).toContain('no offset');
  });
});

test('an empty list stands for an empty map, as PHP writes it', async () => {
  const project = await jobsProject(system);
  const request = { url: project.receiver.url, headers: [], metadata: [], backoff: [], body: [] };
  expect(
    await project.reaches(await project.enqueue({ request: { query: [], path_params: [] } }), 'succeeded'),
  ).toBeTruthy();
  await project.enqueue({ request: [] });
  const id = await project.send(request);
  await project.post('/v1/requests/batch', { requests: [request] }).expect(201);
  const schedule = await schedulesOf(project).create({ request });
  await project.post(`/v1/schedules/${schedule.id}/trigger`, []).expect(201);
  await project
    .post('/v2/batch', [{ destination: request.url, headers: [] }])
    .expect((res) => expect(res.ok).toBe(true));
  const arrivals = await project.receiver.received(6);
  expect(arrivals.filter(({ text }) => text === '[]')).toHaveLength(3);
  expect((await project.detail(id)).metadata).toEqual({});
  await project.put('/v1/operations', { ...testCatalogue(request.url), triggers: [], settings: [] }).expect(200);
  await project.post('/v1/requests', { ...request, headers: ['X-A: 1'] }).expect(422);
  await project.post('/v1/requests', { ...request, metadata: [1] }).expect(422);
});

test('a catalogue may be OpenAPI 3.2, whose new methods can enqueue but cannot be jobs', async () => {
  const project = await system.project();
  const put = (tags) => {
    const search = { query: { operationId: 'search', tags }, additionalOperations: { COPY: { operationId: 'copy' } } };
    const catalogue = testCatalogue('https://example.com', { '/search': search });
    catalogue.openapi.openapi = '3.2.0';
    return project.put('/v1/operations', { ...catalogue, triggers: { search: ['work'], copy: ['work'] } });
  };
  await put([]).expect(200);
  expect((await put(['background']).expect(422)).text).toContain('A job cannot use QUERY');
});

describe('schedules', () => {
  const request = { url: 'https://example.com' };
  const cron = (expression, timezone = 'UTC') => ({ type: 'cron', expression, timezone });

  test('a misleading expression is refused by both APIs, but one that is stored can still be edited', async () => {
    const timing = cron('*/90 * * * *');
    await system.post('/v1/schedules', { name: 'a', timing, request }).expect(422);
    await system.post(`/v2/schedules/${request.url}`).set('Upstash-Cron', timing.expression).expect(400);
    const schedules = schedulesOf(system);
    const { id } = await schedules.create({ request });
    await schedules.act(id, 'pause');
    await system.sql('UPDATE schedule SET timing = $2 WHERE id = $1', [id, timing]);
    expect((await schedules.patch(id, { name: 'b' })).timing).toEqual(timing);
    expect((await schedules.act(id, 'resume')).next_run_at).toMatch(/:00:00\.000Z$/);
    await system.delete(`/v1/schedules/${id}`).expect(200);
  });

  test('a next run that older zone rules planned moves when a deliverer starts, and others stay', async () => {
    const schedules = schedulesOf(system);
    const plannedAt = async (timezone, next) => {
      const { id } = await schedules.create({ request, timing: cron('0 9 * * *', timezone) });
      await system.sql(`UPDATE schedule SET next_run_at = $2, zone_rules = '' WHERE id = $1`, [id, next]);
      return async () => (await schedules.read(id)).next_run_at;
    };
    const seattle = await plannedAt('America/Los_Angeles', '2099-01-15T17:00Z');
    const vancouver = await plannedAt('America/Vancouver', '2099-01-15T17:00Z');
    await system.addDeliverer();
    await until(async () => (await vancouver()) === '2099-01-15T16:00:00.000Z');
    expect(await seattle()).toBe('2099-01-15T17:00:00.000Z');
  });
});
