import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { copyRow } from '../../bench/fill.ts';
import {
  dataOf,
  destinationOf,
  expectNoErrors,
  QUICK_RETRIES,
  sendMany,
  untilCounts,
  untilHealth,
  upTo,
} from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { startSystem, withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

const setUp = async (respond) => [await system.project(), await system.receiver(respond)];
const paths = (receiver) => receiver.arrivals.map(({ url }) => url);
const waitsFor = (project, id, reason) =>
  until(async () => {
    const { waiting } = await project.detail(id);
    expect(waiting?.reason).toBe(reason);
    return waiting;
  });

test('one request in each of many limited queues arrives', async () => {
  const [project, receiver] = await setUp();
  await system.sql(
    `INSERT INTO queue (project_id, name, parallelism) SELECT $1, 'q' || n, 1 FROM generate_series(0, 999) n`,
    [project.id],
  );
  await sendMany(project, 1000, (n) => ({ url: receiver.url, queue: `q${n}` }));
  await receiver.received(1000);
});

test.concurrent('a request to a working path gets past those that hang on the same host', async () => {
  const [project, receiver] = await setUp(({ url }) => (url === '/fast' ? 200 : undefined));
  await sendMany(project, 40, (n) => ({ url: `${receiver.url}/slow/${n}`, timeout_seconds: 900 }));
  await receiver.received(16);
  const ids = await sendMany(project, 9, (n) => ({
    url: receiver.url + (n === 4 ? '/fast' : `/slow/${n + 40}`),
    timeout_seconds: 900,
  }));
  await project.reaches(ids[4], 'succeeded');
  await project.post('/v1/requests/cancel', { all: true }).expect(200);
  await receiver.close();
});

test.concurrent.each([502, 503, 504])('a backlog outlasts a host that answers %i to everything', async (status) => {
  const [project, receiver] = await setUp(() => status);
  const ids = await sendMany(project, 100, () => ({ url: receiver.url, max_attempts: 3, backoff: QUICK_RETRIES }));
  await untilHealth(project, receiver, 'held');
  await waitsFor(project, ids.at(-1), 'destination_held');
  expect(receiver.arrivals.length).toBeLessThan(40);
  receiver.respond = () => 200;
  await untilCounts(system, project, { succeeded: 100 });
});

test.concurrent('a host that answers 429 to everything is held, and probed at most every 2 s', async () => {
  const [project, receiver] = await setUp(() => ({ status: 429, headers: { 'retry-after': '600' } }));
  await sendMany(project, 200, (n) => ({ url: `${receiver.url}/${n}` }));
  await untilHealth(project, receiver, 'held');
  const before = receiver.arrivals.length;
  const [first, second] = (await receiver.received(before + 2)).slice(before);
  expect(before).toBeLessThan(20);
  expect(second.at - first.at).toBeGreaterThanOrEqual(2000);
});

test.concurrent('a queue with a rate sends nothing new to a host until its Retry-After has passed', async () => {
  const [project, receiver] = await setUp(({ index }) =>
    index === 0 ? { status: 429, headers: { 'retry-after': '2' } } : 200,
  );
  const other = await system.receiver();
  await project.put('/v1/queues/default', { rate: { limit: 100, period_seconds: 1 } }).expect(200);
  await project.reaches(await project.send({ url: receiver.url, backoff: QUICK_RETRIES }), 'scheduled');
  const [held] = await sendMany(project, 5, () => ({ url: receiver.url }));
  const { until: resumesAt } = await waitsFor(project, held, 'retry_after');
  await project.reaches(await project.send({ url: other.url }), 'succeeded');
  const [refused, ...later] = await receiver.received(7);
  expect(Date.parse(resumesAt) - refused.at).toBeGreaterThanOrEqual(1990);
  expect(later[0].at - refused.at).toBeGreaterThanOrEqual(1990);
});

// The dispatcher's simulation shows the share that gets through in a long run.
test.concurrent('a host that allows 50 a second is sent little more than that, with no limit set', async () => {
  const used = new Map();
  const [project, receiver] = await setUp(({ at }) => {
    const second = Math.floor(at / 1000);
    return used.set(second, (used.get(second) ?? 0) + 1).get(second) <= 50 ? 200 : 429;
  });
  await sendMany(project, 250, () => ({ url: receiver.url, max_attempts: 20, backoff: QUICK_RETRIES }));
  await untilCounts(system, project, { succeeded: 250 });
  expect(receiver.arrivals.length).toBeLessThan(500);
});

test.concurrent.each([401, 410])(
  'a host that answers only %i is failing, in the API and in the overview',
  async (status) => {
    const [project, receiver] = await setUp(() => status);
    await project.send({ url: receiver.url });
    await untilHealth(project, receiver, 'failing');
    const shown = await until(async () => {
      const { destinations } = await dataOf(system.admin.get('/admin/api/overview'));
      return destinations.find(({ origin }) => origin === receiver.url);
    });
    expect([shown.health, (await destinationOf(project, receiver)).health]).toEqual(['failing', 'failing']);
  },
);

test.concurrent('an upsert keeps the position of a due request, unless it gives a later time', async () => {
  const [project, receiver] = await setUp();
  await project.put('/v1/queues/default', { parallelism: 1 }).expect(200);
  await project.post('/v1/queues/default/pause').expect(200);
  const request = (name, more) => ({ url: `${receiver.url}/${name}`, dedupe_key: name, ...more });
  for (const name of ['moved', 'kept', 'last']) await project.send(request(name));
  await project.post('/v1/requests', request('kept', { body: 'new' })).expect(200);
  await project.post('/v1/requests', request('moved', { delay: '50ms' })).expect(200);
  await project.post('/v1/queues/default/resume').expect(200);
  expect((await receiver.received(3))[0].text).toBe('"new"');
  expect(paths(receiver)).toEqual(['/kept', '/last', '/moved']);
});

test.concurrent("a key goes next to the best request of any queue, and a paused queue's does not hold it", async () => {
  const first = latch();
  const [project, receiver] = await setUp(({ index }) => (index === 0 ? first : 200));
  const request = (queue, priority) => ({ url: `${receiver.url}/${queue}`, queue, priority, concurrency_key: 'k' });
  await sendMany(project, 30, () => request('bulk', 0));
  await receiver.received(1);
  const [urgent] = [await project.send(request('urgent', 1000)), await project.send(request('paused', 1001))];
  await untilCounts(system, project, { delivering: 1, blocked: 31 });
  await project.post('/v1/queues/paused/pause').expect(200);
  await waitsFor(project, urgent, 'concurrency_key');
  first.open(200);
  await receiver.received(31);
  expect(paths(receiver).indexOf('/urgent')).toBe(1);
});

test.concurrent(
  'a queue that becomes ordered puts what already waits in order, and counts what already runs',
  async () => {
    const first = latch();
    const [project, receiver] = await setUp(({ index }) => (index === 0 ? first : 200));
    await project.send({ url: `${receiver.url}/0` });
    await receiver.received(1);
    await project.post('/v1/queues/default/pause').expect(200);
    const ids = await sendMany(project, 5, (n) => ({ url: `${receiver.url}/${n + 1}`, priority: n }));
    await waitsFor(project, ids[0], 'queue_paused');
    await project.put('/v1/queues/default', { ordered: true }).expect(200);
    await project.post('/v1/queues/default/resume').expect(200);
    await untilCounts(system, project, { delivering: 1, blocked: 5 });
    await waitsFor(project, ids[0], 'ordered');
    first.open(200);
    await receiver.received(6);
    expect(paths(receiver)).toEqual(upTo(6).map((n) => `/${n}`));
  },
);

test.concurrent('a waiting request says whether it waits for its time, a retry, a rate or a vacancy', async () => {
  const [project, receiver] = await setUp(({ url }) => ({ '/fails': 500, '/hangs': undefined, '/': 200 })[url]);
  const { url } = receiver;
  await project.put('/v1/queues/rate', { rate: { limit: 1, period_seconds: 3600 } }).expect(200);
  await project.put('/v1/queues/narrow', { parallelism: 1 }).expect(200);
  const [sent, byRate] = await sendMany(project, 2, () => ({ url, queue: 'rate' }));
  const [, byVacancy] = await sendMany(project, 2, () => ({ url: `${url}/hangs`, queue: 'narrow' }));
  await waitsFor(project, await project.send({ url, delay: '1h' }), 'scheduled');
  await waitsFor(project, await project.send({ url: `${url}/fails`, backoff: { initial_ms: 3_600_000 } }), 'retry');
  await waitsFor(project, byVacancy, 'parallelism');
  expect(Date.parse((await waitsFor(project, byRate, 'rate')).until) - Date.now()).toBeGreaterThan(3_500_000);
  expect((await project.reaches(sent, 'succeeded')).waiting).toBeNull();
});

describe('on a system of its own', () => {
  test('a burst to more endpoints than a deliverer holds arrives whole', () =>
    withSystem({ env: { SENDWELL_SLOTS: '50' } }, async (own) => {
      const receiver = await own.receiver();
      const model = (await own.post('/v1/endpoints', { url: receiver.url }).expect(201)).body.data;
      await copyRow(own, 'endpoint', model.id, 3500, `'key', 'e' || n - 1`);
      await sendMany(own, 3500, (n) => ({ endpoint: `e${n}`, path: String(n) }));
      await receiver.received(3500, { timeoutMs: 150_000 });
      expect(new Set(paths(receiver)).size).toBe(3500);
    }));

  test.concurrent('shuffled batches of upserts do not deadlock with results', () =>
    withSystem({ deliverers: 2 }, async (own) => {
      const receiver = await own.receiver(({ index }) => sleep(index % 5, index % 3 ? 200 : 500));
      const requests = upTo(60).map((n) => ({ url: receiver.url, dedupe_key: `k${n}`, backoff: QUICK_RETRIES }));
      const shuffled = (step) => upTo(60).map((n) => requests[(n * step) % 60]);
      await Promise.all(
        [7, 59, 23].map(async (step) => {
          for (let round = 0; round < 10; round++)
            await own.post('/v1/requests/batch', { requests: shuffled(step) }).expect(201);
        }),
      );
      await until(async () => (await own.sql('SELECT FROM work')).length === 0);
      // A session reports its counts as it ends.
      await Promise.all([own.api, ...own.deliverers].map((part) => part.close()));
      const sessions = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sendwell'`;
      await until(async () => (await own.sql(sessions)).length === 0);
      expect(await own.sql('SELECT deadlocks::int FROM pg_stat_database WHERE datname = current_database()')).toEqual([
        { deadlocks: 0 },
      ]);
    }),
  );

  test.concurrent('a deliverer that stops hands its keys and lanes over, and tells Redis only ids and times', () =>
    withSystem({}, async (own) => {
      const held = latch();
      const receiver = await own.receiver(({ index }) => (index === 0 ? held : 200));
      const secret = { url: `${receiver.url}/secret-path`, body: 'secret-body', concurrency_key: 'k' };
      const expires_at = new Date(Date.now() + 700).toISOString();
      await own.send(secret);
      await receiver.received(1);
      await sendMany(own, 50, (n) => ({ ...secret, ...(n > 0 && { expires_at }) }));
      const stopping = own.deliverers[0].close({ drainMs: 20_000 });
      held.open(200);
      await stopping;

      const redis = new Redis(own.env.REDIS_URL);
      const [{ id }] = await own.sql('SELECT id FROM installation');
      const jobs = (await redis.keys(`sendwell:${id}:due:*`)).filter((key) => /:\d+$/.test(key));
      const wakeups = await Promise.all(jobs.map(async (key) => JSON.parse(await redis.hget(key, 'data'))));
      redis.disconnect();
      const fields = new Set(wakeups.flatMap(({ lanes, groups }) => [...lanes, ...groups].flatMap(Object.keys)));
      expect(fields).toContain('origin');
      const allowed = ['project_id', 'queue', 'origin', 'priority', 'due_at', 'id', 'keyed', 'generation', 'group_key'];
      expect(allowed).toEqual(expect.arrayContaining([...fields]));
      await own.addDeliverer();
      await receiver.received(2);
    }),
  );

  test.concurrent("one project's burst of timers does not hold up another's", () =>
    withSystem({ deliverers: 0 }, async (own) => {
      const [other, receiver] = [await own.project(), await own.receiver()];
      await own.post('/v1/queues/default/pause').expect(200);
      await sendMany(own, 3000, () => ({ url: receiver.url, delay: '1h' }));
      const id = await other.send({ url: receiver.url, delay: '2h' });
      expect((await other.detail(id)).waiting.reason).toBe('scheduled');
      await own.sql(`UPDATE work SET due_at = due_at - interval '3 hours'`);
      expect((await other.detail(id)).waiting.reason).toBe('no_deliverer');
      await own.sql(`
        CREATE TABLE staged (number serial, id text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO staged (id) VALUES (NEW.id); RETURN NULL; END';
        CREATE TRIGGER note AFTER UPDATE ON work FOR EACH ROW WHEN (OLD.status = 'scheduled') EXECUTE FUNCTION note()`);
      await own.addDeliverer();
      await receiver.received(1);
      expect((await own.sql('SELECT number FROM staged WHERE id = $1', [id]))[0].number).toBeLessThan(1100);
    }),
  );
});
