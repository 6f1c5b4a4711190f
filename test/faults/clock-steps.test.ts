import { SteppingClock } from '../../bench/chaos/clock.ts';
import { clientFor } from '../support/client.ts';
import { runSql } from '../support/postgres.ts';
import { latch } from '../support/receiver.ts';
import { startSystem, testEnv } from '../support/system.ts';
import { until } from '../support/until.ts';

const HOUR = 3_600_000;

/** Runs a test on a database whose clock is 8 hours ahead, until `setBack` corrects it. */
const whileAhead = (work) => async () => {
  const { DATABASE_URL } = await testEnv();
  const clock = new SteppingClock({ query: (text) => runSql(DATABASE_URL, text) });
  await clock.install();
  await clock.step(8 * HOUR);
  const system = await startSystem({ env: { DATABASE_URL } });
  /** Gives a client of an api that has never seen the earlier time. */
  async function setBack() {
    await clock.step(-8 * HOUR);
    return clientFor((await system.addApi()).url, system.token);
  }
  await work(system, setBack).finally(system.close);
};

const texts = (receiver, start = '') =>
  receiver.arrivals.map(({ text }) => text).filter((text) => text.startsWith(start));

test.concurrent(
  'order holds in an ordered queue and under a concurrency key when the clock is set back',
  whileAhead(async (system, setBack) => {
    const held = latch();
    const receiver = await system.receiver(({ text, headers }) =>
      text.endsWith('0') && headers['sendwell-attempt'] === '1' ? held.then(() => (text === 'k0' ? 200 : 500)) : 200,
    );
    await system.put('/v1/queues/q', { ordered: true }).expect(200);
    // An ordered queue with a backlog, an ordered group with only its running head, and a key in a plain queue.
    const groups = { o: { queue: 'q' }, h: { queue: 'q', concurrency_key: 'h' }, k: { concurrency_key: 'k' } };
    const backoff = { initial_ms: 10, max_ms: 20 };
    const request = (name, more?) => ({ url: receiver.url, raw_body: name, backoff, ...groups[name[0]], ...more });
    for (const name of ['o0', 'h0', 'k0', 'o1', 'k1']) await system.send(request(name));
    await system.send(request('o-', { dedupe_key: 'due' }));
    await receiver.received(3);

    const client = await setBack();
    await client.send(request('o-not-due', { delay: '1h' }));
    await client.send(request('o-', { dedupe_key: 'later', delay: '1h' }));
    const moved = await client.send(request('o5', { delay: '1h' }));
    for (const name of ['o3', 'h1', 'k2', 'h2', 'k3']) await client.send(request(name));
    await client.post('/v1/requests', request('o2', { dedupe_key: 'due' })).expect(200);
    await client.post('/v1/requests', request('o4', { dedupe_key: 'later' })).expect(200);
    await client.patch(`/v1/requests/${moved}`, { delay: 0 }).expect(200);
    const delayed = await client.send(request('o6', { delay: 0.2 }));
    const isStaged = `SELECT FROM work WHERE id = $1 AND status <> 'scheduled'`;
    await until(async () => (await system.sql(isStaged, [delayed])).length > 0);
    await client.send(request('o7'));
    held.open();

    await receiver.received(17);
    expect(texts(receiver, 'o')).toEqual(['o0', 'o0', 'o1', 'o2', 'o3', 'o4', 'o5', 'o6', 'o7']);
    expect(texts(receiver, 'h')).toEqual(['h0', 'h0', 'h1', 'h2']);
    expect(texts(receiver, 'k')).toEqual(['k0', 'k1', 'k2', 'k3']);
  }),
);

test.concurrent(
  "a retry and a queue's pause do not wait out the hours by which the clock was set back",
  whileAhead(async (system, setBack) => {
    const { url } = await system.receiver(() => ({ status: 429, headers: { 'retry-after': '300' } }));
    await system.put('/v1/queues/q', { rate: { limit: 10, period_seconds: 1 } }).expect(200);
    const id = await system.send({ url, queue: 'q' });
    await system.reaches(id, 'scheduled');
    const client = await setBack();
    const minutesTo = (time) => Math.round((new Date(time) - Date.now()) / 60_000);
    await until(async () => minutesTo((await client.detail(id)).next_attempt_at) === 5);
    await until(async () => minutesTo((await system.sql('SELECT until FROM lane_pause'))[0].until) === 5);
  }),
);

test.concurrent(
  'a bulk replay and the limit on unfinished work see what ended before the clock was set back',
  whileAhead(async (system, setBack) => {
    const { url } = await system.receiver(() => 400);
    await system.reaches(await system.send({ url }), 'failed');
    const project = await system.project({ max_unfinished: 1 });
    const blocker = await project.send({ url, delay: '1h' });
    await project.post(`/v1/requests/${blocker}/cancel`).expect(200);
    const next = await project.send({ url, delay: '1h' });
    const client = await setBack();
    await client.post('/v1/requests/replay', { filter: { status: 'failed' } }).expect(200, /"count":1/);
    await project.post(`/v1/requests/${next}/cancel`).expect(200);
    await project.send({ url, delay: '1h' });
  }),
);
