import { dataOf, expectNoErrors, sendMany, statusCounts, untilCounts, upTo } from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { ageOutcomes } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
let project;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
beforeEach(async () => (project = await system.project()));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

const count = async (action, body) => (await dataOf(project.post(`/v1/requests/${action}`, body))).count;

test.each([
  ['cancel', {}, 'filter'],
  ['replay', { filter: {}, all: false }, 'filter'],
  ['cancel', { filter: { queu: 'mail' } }, 'filter.queu'],
  ['cancel', { filter: { queue: null } }, 'filter.queue'],
  ['cancel', { all: true, headers: {} }, 'headers'],
  ['replay', { filter: { queue: 'mail' }, headers: { Authorization: 'new' } }, 'headers'],
  ['replay', { all: true, rate_per_second: 0 }, 'rate_per_second'],
])('%s refuses %j', async (action, body, field) => {
  const { error } = (await project.post(`/v1/requests/${action}`, body).expect(422)).body;
  expect(Object.keys(error.details)).toEqual([field]);
});

test("cancel takes the project's unfinished requests that match, and a dry run only counts", async () => {
  const [other, release] = [await system.project(), latch()];
  const receiver = await system.receiver(({ url }) => (url === '/running' ? release : 200));
  const request = (n) => ({ url: receiver.url, delay: '1h', metadata: { tenant: n % 2 } });
  await sendMany(project, 1200, request);
  await sendMany(other, 2, request);
  await project.reaches(await project.send({ ...request(1), delay: null }), 'succeeded');
  const running = await project.send({ ...request(1), delay: null, url: `${receiver.url}/running` });
  await receiver.received(2);

  const filter = { 'metadata.tenant': 1 };
  expect(await count('cancel', { filter, dry_run: true })).toBe(601);
  expect(await count('cancel', { filter: { ...filter, status: 'succeeded' } })).toBe(0);
  expect(await count('cancel', { filter: { ...filter, status: 'scheduled' } })).toBe(600);
  expect(await count('cancel', { filter })).toBe(1);
  expect(await count('cancel', { filter, dry_run: true })).toBe(0);
  release.open(503);
  await project.reaches(running, 'cancelled');
  expect(await statusCounts(system, project)).toEqual({ scheduled: 600, cancelled: 601, succeeded: 1 });
  expect(await statusCounts(system, other)).toEqual({ scheduled: 2 });
});

test('cancelling a line lets none of it out', async () => {
  const receiver = await system.receiver(() => 503);
  await project.put('/v1/queues/default', { ordered: true }).expect(200);
  await sendMany(project, 1600, () => ({ url: receiver.url, backoff: { initial_ms: 3_600_000 } }));
  await untilCounts(system, project, { scheduled: 1, blocked: 1599 });
  expect(await count('cancel', { all: true })).toBe(1600);
  expect(receiver.arrivals).toHaveLength(1);
});

test('replay takes failed requests once, with merged headers, at the given pace', async () => {
  const receiver = await system.receiver(({ headers, url }) => (headers.token === 'new' || url === '/ok' ? 200 : 401));
  const elsewhere = await system.receiver(() => 400);
  const headers = { Token: 'old', 'X-Kept': 'yes' };
  const ids = await sendMany(project, 10, (n) => ({ url: receiver.url, headers, body: n, metadata: { n } }));
  await sendMany(project, 2, (n) => ({ url: n ? elsewhere.url : `${receiver.url}/ok` }));
  await untilCounts(system, project, { failed: 11, succeeded: 1 });
  await project.post(`/v1/requests/${ids[0]}/replay`, { headers: { token: 'new' } }).expect(201);
  await receiver.received(12);

  const body = { filter: { host: `127.0.0.1:${receiver.port}` }, headers: { token: 'new' }, rate_per_second: 20 };
  expect(await count('replay', { ...body, dry_run: true })).toBe(9);
  const began = Date.now();
  expect(await count('replay', body)).toBe(9);
  expect(await count('replay', body)).toBe(0);
  await untilCounts(system, project, { failed: 11, succeeded: 11 });
  const replayed = receiver.arrivals.slice(12).sort((a, b) => a.text - b.text);
  expect(replayed).toMatchObject(
    upTo(9).map((n) => ({ text: `${n + 1}`, headers: { token: 'new', 'x-kept': 'yes' } })),
  );
  expect(replayed.filter(({ at }, index) => at < began + index * 50 - 1)).toEqual([]);
  const detail = await project.detail(replayed[0].headers['sendwell-request-id']);
  expect(detail).toMatchObject({ replayed_from_request_id: ids[1], metadata: { n: 1 } });

  expect(await count('replay', { filter: { status: 'succeeded', url: `${receiver.url}/ok` } })).toBe(1);
  expect(await count('replay', { filter: { status: 'queued,scheduled,delivering' } })).toBe(0);
});

test('replay says how many it skipped, over several steps, and each request names its replays', async () => {
  const ids = await sendMany(project, 1100, () => ({ url: 'http://127.0.0.1:9/', delay: '1h', queue: 'paused' }));
  await project.post('/v1/queues/paused/pause').expect(200);
  expect(await dataOf(project.post('/v1/requests/cancel', { all: true }))).toEqual({ count: 1100, dry_run: false });
  const singles = [];
  for (const id of [ids[0], ids[0], ids[700], ids[1099]])
    singles.push((await project.post(`/v1/requests/${id}/replay`).expect(201)).body.data);
  expect((await project.detail(ids[0])).replays).toEqual(
    singles.slice(0, 2).map(({ id }) => ({ id, status: 'queued' })),
  );
  expect((await project.detail(ids[1])).replays).toEqual([]);

  const replay = (more) => project.post('/v1/requests/replay', { filter: { status: 'cancelled' }, ...more });
  expect(await dataOf(replay({ dry_run: true }))).toEqual({
    count: 1097,
    skipped: 3,
    dry_run: true,
    counted: expect.any(String),
  });
  const together = await Promise.all(upTo(2).map(() => dataOf(replay().set('Idempotency-Key', 'once'))));
  expect(together).toEqual(upTo(2).map(() => ({ count: 1097, skipped: 3, dry_run: false })));
  expect(await dataOf(replay())).toEqual({ count: 0, skipped: 1100, dry_run: false });
});

test('neither call touches callbacks or /v2 messages, and replay leaves hidden history alone', async () => {
  project = await system.project({ history_retention_days: 1 });
  const receiver = await system.receiver(() => 400);
  const id = await project.send({ url: receiver.url, callback_url: receiver.url });
  await project.post(`/v2/publish/${receiver.url}`).set('Upstash-Delay', '1h').expect(201);
  const failed = () => system.sql(`SELECT FROM delivery WHERE project_id = $1 AND status = 'failed'`, [project.id]);
  await until(async () => (await failed()).length === 2);
  expect(await count('cancel', { all: true })).toBe(0);
  expect(await count('replay', { all: true, dry_run: true })).toBe(1);
  await ageOutcomes(system, [id], 2);
  expect(await count('replay', { all: true })).toBe(0);
});
