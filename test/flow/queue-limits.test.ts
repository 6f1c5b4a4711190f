import { setTimeout as sleep } from 'node:timers/promises';
import { Dispatcher } from '@sendwell/deliverer/dispatch/dispatcher';
import { spawnSendwell } from '../support/binary.ts';
import {
  aheadOfRate,
  dataOf,
  expectNoErrors,
  gauged,
  QUICK_RETRIES,
  sendMany,
  sequencesOf,
  untilCounts,
  upTo,
} from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

/** A new project whose queue `q` has these limits, and a receiver. */
async function setUp(limits, respond) {
  const [project, receiver] = [await system.project(), await system.receiver(respond)];
  await project.put('/v1/queues/q', limits).expect(200);
  const request = (n, more) => ({ url: `${receiver.url}/${n}`, queue: 'q', backoff: QUICK_RETRIES, ...more });
  return { project, receiver, request, paths: () => receiver.arrivals.map((arrival) => arrival.url.slice(1)) };
}

const failsFirst = (arrival) => (arrival.headers['sendwell-attempt'] === '1' ? 500 : 200);

test.concurrent('order holds through a killed deliverer', async () => {
  const own = await startSystem({ deliverers: 0 });
  const doomed = spawnSendwell(['deliverer'], own.env);
  try {
    const receiver = await own.receiver(({ text }) => (JSON.parse(text).n < 2 ? 200 : undefined));
    await own.put('/v1/queues/default', { ordered: true }).expect(200);
    await sendMany(own, 15, (index) => {
      const [key, n] = [['a', 'b', null][index % 3], Math.floor(index / 3)];
      return { url: receiver.url, body: { key, n }, concurrency_key: key, max_attempts: 1 };
    });
    await receiver.received(9);
    await Promise.all([own.addDeliverer(), own.addDeliverer()]);
    await doomed.stop('SIGKILL');
    receiver.respond = () => 200;
    await receiver.received(18);
    const expected = [0, 1, 2, 2, 3, 4];
    expect(sequencesOf(receiver.arrivals)).toEqual({ a: expected, b: expected, null: expected });
  } finally {
    await doomed.stop('SIGKILL');
    await own.close();
  }
});

test.concurrent('a rate holds across deliverers and destinations, and counts retries', async () => {
  const rate = { limit: 10, period_seconds: 0.2 };
  const { project, receiver, request } = await setUp({ rate }, failsFirst);
  const second = await system.receiver(failsFirst);
  const began = Date.now();
  await sendMany(project, 50, (n) => request(n, n % 2 ? { url: second.url } : {}), 5);
  await untilCounts(system, project, { succeeded: 50 });
  const arrivals = [...receiver.arrivals, ...second.arrivals].sort((a, b) => a.at - b.at);
  expect(arrivals).toHaveLength(100);
  expect(aheadOfRate(arrivals, began, rate)).toEqual([]);
});

test.concurrent('a spent rate stays spent when it is set again, and a raised one applies to what waits', async () => {
  const rate = { limit: 3, period_seconds: 3600 };
  const { project, receiver, request } = await setUp({ rate });
  await sendMany(project, 8, request);
  await receiver.received(3);
  await project.put('/v1/queues/q', { rate: { ...rate, limit: 5 } }).expect(200);
  await untilCounts(system, project, { succeeded: 5, queued: 3 });
  await project.put('/v1/queues/q', { rate: null }).expect(200);
  await untilCounts(system, project, { succeeded: 8 });
});

test.concurrent('parallelism is used in full and never exceeded', async () => {
  const full = latch();
  const respond = gauged(async (arrival) => {
    if (arrival.index === 4) full.open();
    await full;
    await sleep(arrival.index % 7);
    return failsFirst(arrival);
  });
  const { project, request } = await setUp({ parallelism: 5 }, respond);
  const second = await system.receiver((arrival) => respond({ ...arrival, index: 0 }));
  await sendMany(project, 100, (n) => request(n, n > 20 && n % 2 ? { url: second.url } : {}), 10);
  await untilCounts(system, project, { succeeded: 100 });
  expect(respond.peak).toBe(5);
});

test.concurrent('a pause holds its own queue only, and limits set meanwhile apply to what waits', async () => {
  const respond = gauged(() => sleep(3, 200));
  const { project, request, paths } = await setUp({}, respond);
  await project.post('/v1/queues/q/pause').expect(200);
  await sendMany(project, 10, (n) => request(n, { priority: n }));
  await project.reaches(await project.send(request('free', { queue: 'other' })), 'succeeded');
  expect(paths()).toEqual(['free']);
  await project.put('/v1/queues/q', { parallelism: 1 }).expect(200);
  await project.post('/v1/queues/q/resume').expect(200);
  await untilCounts(system, project, { succeeded: 11 });
  expect(paths()).toEqual(['free', ...upTo(10).reverse().map(String)]);
  expect(respond.peak).toBe(1);
});

test.concurrent('order holds for each key through retries, whatever the priority or destination', async () => {
  const arrivals = [];
  const respond = gauged(
    async (arrival) => {
      arrivals.push(arrival);
      await sleep(2);
      return JSON.parse(arrival.text).n % 3 === 0 ? failsFirst(arrival) : 200;
    },
    (arrival) => JSON.parse(arrival.text).key,
  );
  const { project, request } = await setUp({ ordered: true }, respond);
  const second = await system.receiver(respond);
  const keys = ['a', 'b', 'c', null];
  await sendMany(
    project,
    48,
    (index) => {
      const [key, n] = [keys[index % 4], Math.floor(index / 4)];
      return request(n, { body: { key, n }, concurrency_key: key, priority: n, ...(n % 2 && { url: second.url }) });
    },
    7,
  );
  await untilCounts(system, project, { succeeded: 48 });
  const expected = upTo(12).flatMap((n) => (n % 3 === 0 ? [n, n] : [n]));
  expect(sequencesOf(arrivals)).toEqual({ a: expected, b: expected, c: expected, null: expected });
  expect(respond.peak).toBe(1);
});

test.concurrent('a retrying request blocks its own line until it ends; one not yet due blocks nothing', async () => {
  const statuses = { '/stuck': 503, '/refused': 400 };
  const { project, request, paths } = await setUp({ ordered: true }, ({ url }) => statuses[url] ?? 200);
  const inLine = (name, more) => project.send(request(name, { concurrency_key: 'a', ...more }));
  await inLine('later', { delay: '1h' });
  await inLine('refused');
  const stuck = await inLine('stuck', { backoff: { initial_ms: 3_600_000 } });
  const behind = await inLine('behind');
  await untilCounts(system, project, { scheduled: 2, failed: 1, blocked: 1 });
  await project.reaches(await inLine('beside', { concurrency_key: 'b' }), 'succeeded');
  expect((await project.detail(behind)).status).toBe('queued');

  await project.post(`/v1/requests/${stuck}/cancel`).expect(200);
  await project.reaches(behind, 'succeeded');
  expect(paths()).toEqual(['refused', 'stuck', 'beside', 'behind']);
});

test.concurrent('requests go in the order in which they fall due', async () => {
  const { project, request, paths } = await setUp({ ordered: true });
  await project.post('/v1/queues/q/pause').expect(200);
  await sendMany(project, 3, (n) => request(n, { delay: `${900 - 300 * n}ms` }));
  await untilCounts(system, project, { queued: 3 });
  await project.post('/v1/queues/q/resume').expect(200);
  await untilCounts(system, project, { succeeded: 3 });
  expect(paths()).toEqual(['2', '1', '0']);
});

test.concurrent('a queue that stops being ordered lets out what stood in line', async () => {
  const { project, request } = await setUp({ ordered: true }, ({ url }) => (url === '/0' ? 503 : 200));
  await sendMany(project, 20, (n) => request(n, { backoff: { initial_ms: 3_600_000 } }));
  await untilCounts(system, project, { scheduled: 1, blocked: 19 });
  await project.put('/v1/queues/q', { ordered: false }).expect(200);
  await untilCounts(system, project, { scheduled: 1, succeeded: 19 });
});

/** Six requests of one key go one after another. The rival is sent while the fourth is at the receiver. */
async function orderWithRival(limits, rival) {
  const held = latch();
  const seen = [];
  const respond = async ({ url }) => {
    seen.push(url.slice(1));
    if (url === '/3') await held;
    return 200;
  };
  const { project, receiver, request } = await setUp(limits, respond);
  const other = await system.receiver(respond);
  await sendMany(project, 6, (n) => request(n, { concurrency_key: 'k' }));
  await receiver.received(4);
  await sendMany(project, 1, () => request(0, { url: `${other.url}/rival`, priority: 1000, ...rival }));
  const blocked = `SELECT FROM work WHERE project_id = $1 AND queue = 'other' AND status = 'blocked'`;
  if (rival.queue) await until(async () => (await system.sql(blocked, [project.id])).length > 0);
  held.open();
  await until(() => seen.length === 7);
  return seen.join(' ');
}

test.concurrent('a run of hand-overs gives way to a better request under its key in another queue', async () => {
  expect(await orderWithRival({ ordered: true }, { queue: 'other', concurrency_key: 'k' })).toBe('0 1 2 3 rival 4 5');
});

test.concurrent("a run of hand-overs leaves its queue's vacancy to a better request for another host", async () => {
  expect(await orderWithRival({ ordered: true, parallelism: 1 }, {})).toBe('0 1 2 3 rival 4 5');
});

test.concurrent('a concurrency key is exclusive across queues, with no settings', async () => {
  const respond = gauged(() => sleep(2, 200));
  const { project, request } = await setUp({}, respond);
  await sendMany(project, 30, (n) => request(n, { concurrency_key: 'a', queue: `q${n % 3}` }), 4);
  await untilCounts(system, project, { succeeded: 30 });
  expect(respond.peak).toBe(1);
});

test.concurrent('work that a limit holds takes no slot and is not written to', async () => {
  const { project, receiver, request } = await setUp({ rate: { limit: 1, period_seconds: 3600 } });
  await sendMany(project, 200, request);
  await receiver.received(1);
  await untilCounts(system, project, { succeeded: 1, queued: 199 });
  const versions = () => system.sql('SELECT id, xmin, xmax FROM work WHERE project_id = $1 ORDER BY id', [project.id]);
  const before = await versions();
  const [{ now }] = await system.sql('SELECT now()');
  await until(async () => {
    const text = `SELECT FROM deliverer WHERE heartbeat_at > $1::timestamptz + interval '1.5 s'`;
    return (await system.sql(text, [now])).length === 3;
  });
  expect(await versions()).toEqual(before);
  expect((await dataOf(project.get('/v1/queues/q'))).counts).toEqual({ scheduled: 0, queued: 199, delivering: 0 });
});

test('the work of a paused queue is not fetched again and again', async () => {
  const { project, receiver, request } = await setUp({ parallelism: 5 });
  await project.post('/v1/queues/q/pause').expect(200);
  const isOfPaused = ({ lane }) => lane.id.project_id === project.id && lane.id.queue === 'q';
  const { fetched: original } = Dispatcher.prototype;
  let fetches = 0;
  const fetched = jest.spyOn(Dispatcher.prototype, 'fetched').mockImplementation(function (fetch, ...rest) {
    if (fetch.reservations.some(isOfPaused)) fetches++;
    return original.call(this, fetch, ...rest);
  });
  try {
    await project.send(request('held'));
    for (const n of upTo(5)) await project.reaches(await project.send(request(n, { queue: 'other' })), 'succeeded');
    expect(fetches).toBe(1);
  } finally {
    fetched.mockRestore();
  }
  await project.post('/v1/queues/q/resume').expect(200);
  await until(() => receiver.arrivals.some(({ url }) => url === '/held'));
});
