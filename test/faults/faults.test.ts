import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '@sendwell/cli/local/postgres';
import { startRedis } from '@sendwell/cli/local/redis';
import { MIB } from '@sendwell/core/bytes';
import { Redis } from 'ioredis';
import { startProxy } from '../../bench/chaos/proxy.ts';
import { spawnSendwell } from '../support/binary.ts';
import { holdTransaction } from '../support/postgres.ts';
import { latch } from '../support/receiver.ts';
import { markAbandoned } from '../support/storage.ts';
import { createDatabase, startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

/** These mostly wait for time-outs, so they run side by side. What a case hands to `later` is undone at its end. */
const fault = (name, run) =>
  test.concurrent(name, async () => {
    const undoings = [];
    const later = (thing, undo = (it) => it.close()) => (undoings.unshift(() => undo(thing)), thing);
    try {
      await run(later);
    } finally {
      for (const undo of undoings) await undo();
    }
  });

async function ownServer(later, start) {
  const dir = later(mkdtempSync(join(tmpdir(), 'sendwell-test-')), (it) => rmSync(it, { recursive: true }));
  return later(await start({ dir, throwaway: true }), (server) => server.stop());
}

async function delivererProcess(later, system) {
  const run = later(spawnSendwell(['deliverer'], system.env), (it) => it.stop('SIGKILL'));
  await run.prints(/is ready/);
  return run;
}

/** A receiver that holds each arrival until the test answers it: `answers[n].open(status)`. */
async function holdingReceiver(system) {
  const answers = Array.from({ length: 5 }, latch);
  return Object.assign(await system.receiver(({ index }) => answers[index]), { answers });
}

const headerOfEach = (receiver, name) => receiver.arrivals.map(({ headers }) => headers[name]);
const statusesOf = ({ attempts }) => attempts.map((attempt) => attempt.response_status_code ?? attempt.status);
const ONE_LONG_ATTEMPT = { max_attempts: 1, timeout_seconds: 900 };

fault('a QStash message whose deliverer is killed spends no retry, and has one callback', async (later) => {
  const system = later(await startSystem({ deliverers: 0 }));
  const [receiver, hook] = [await holdingReceiver(system), await system.receiver()];
  const options = { 'Upstash-Retries': '0', 'Upstash-Callback': hook.url };
  const { messageId } = (await system.post(`/v2/publish/${receiver.url}`).set(options).expect(201)).body;
  const doomed = await delivererProcess(later, system);
  await receiver.received(1);
  await Promise.all([doomed.stop('SIGKILL'), system.addDeliverer()]);
  receiver.answers[1].open(200);
  const [callback] = await hook.received(1);
  expect(JSON.parse(callback.text)).toMatchObject({ sourceMessageId: messageId, status: 200, retried: 0 });
  expect(headerOfEach(receiver, 'upstash-message-id')).toEqual([messageId, messageId]);
  expect(await system.sql(`SELECT FROM delivery WHERE kind = 'message_callback'`)).toHaveLength(1);
});

fault('a request whose deliverer is killed twice is delivered, under one id and attempt number', async (later) => {
  const system = later(await startSystem({ deliverers: 0 }));
  const receiver = await holdingReceiver(system);
  const id = await system.send({ url: receiver.url, ...ONE_LONG_ATTEMPT });
  for (const count of [1, 2]) {
    const doomed = await delivererProcess(later, system);
    await receiver.received(count);
    await doomed.stop('SIGKILL');
  }
  receiver.answers[2].open(200);
  await system.addDeliverer();
  expect(statusesOf(await system.reaches(id, 'succeeded'))).toEqual(['interrupted', 'interrupted', 200]);
  expect(headerOfEach(receiver, 'webhook-id')).toEqual([id, id, id]);
  expect(headerOfEach(receiver, 'sendwell-attempt')).toEqual(['1', '1', '1']);
});

fault('the result of a deliverer that was frozen past a rescue is ignored', async (later) => {
  const system = later(await startSystem({ deliverers: 0 }));
  const receiver = await holdingReceiver(system);
  const frozen = await delivererProcess(later, system);
  const id = await system.send({ url: receiver.url, ...ONE_LONG_ATTEMPT });
  await receiver.received(1);
  frozen.child.kill('SIGSTOP');
  receiver.answers[0].open(400);
  await system.addDeliverer();
  await receiver.received(2);

  // It leaves only when it has tried to write its result.
  frozen.child.kill('SIGCONT');
  expect(await frozen.stop()).toBe(0);
  expect(await system.detail(id)).toMatchObject({ status: 'delivering', attempts: [{ status: 'interrupted' }] });
  receiver.answers[1].open(200);
  expect(statusesOf(await system.reaches(id, 'succeeded'))).toEqual(['interrupted', 200]);
});

fault(
  'a rescue fails a request at its fifth crash, frees its key, and keeps a newer payload and a cancel',
  async (later) => {
    const system = later(await startSystem({ deliverers: 0 }));
    const { url, arrivals } = await system.receiver();
    const send = (body, fields?) => system.send({ url, body, ...fields });
    const fifth = await send('fifth', { concurrency_key: 'k' });
    const [fourth, cancelled, upserted] = [
      await send('fourth'),
      await send('cancelled'),
      await send('old', { dedupe_key: 'd' }),
    ];
    await markAbandoned(system, [fifth, cancelled, upserted], 4);
    await markAbandoned(system, [fourth], 3);
    const next = await send('next', { concurrency_key: 'k' });
    await system.post('/v1/requests', { url, body: 'new', dedupe_key: 'd' }).expect(200);
    await system.post(`/v1/requests/${cancelled}/cancel`).expect(202);

    await system.addDeliverer();
    expect((await system.reaches(fifth, 'failed')).error_message).toMatch(/crashed .* 5 times/);
    await system.reaches(cancelled, 'cancelled');
    for (const id of [fourth, upserted, next]) await system.reaches(id, 'succeeded');
    expect(arrivals.map(({ text }) => JSON.parse(text)).sort()).toEqual(['fourth', 'new', 'next']);
  },
);

fault('a shutdown hands back what does not end in time, which spends no attempt and is no crash', async (later) => {
  const system = later(await startSystem());
  const receiver = await holdingReceiver(system);
  const id = await system.send({ url: receiver.url, ...ONE_LONG_ATTEMPT });
  await receiver.received(1);
  await system.deliverers[0].close({ drainMs: 10 });
  expect(await system.sql('SELECT status, attempts_made, crashes FROM work')).toEqual([
    { status: 'queued', attempts_made: 0, crashes: 0 },
  ]);
  expect(await system.sql('SELECT FROM deliverer')).toEqual([]);
  receiver.answers[1].open(200);
  await system.addDeliverer();
  expect(statusesOf(await system.reaches(id, 'succeeded'))).toEqual(['interrupted', 200]);
});

/** One attempt ends during the outage, and another lasts through it. Neither may be repeated. */
async function outlastPostgres(later, DATABASE_URL, { begin, end, calls }) {
  const system = later(await startSystem({ env: { DATABASE_URL }, deliverers: 2 }));
  const receiver = await holdingReceiver(system);
  const ids = [];
  for (const count of [1, 2]) {
    ids.push(await system.send({ url: receiver.url, ...ONE_LONG_ATTEMPT }));
    await receiver.received(count);
  }
  // These fill the api's pool with connections that are about to die.
  await Promise.all(Array.from({ length: 40 }, () => system.get('/readyz').expect(200)));
  await begin();
  await until(async () => (await system.get('/readyz')).status === 503);
  receiver.answers[0].open(200);
  for (let call = 0; call < calls; call++) {
    await system.post('/v1/requests', { url: receiver.url, delay: '1d' }).expect(503).expect('Retry-After', '1');
  }
  await end();

  await system.get('/readyz').expect(200);
  expect(statusesOf(await system.reaches(ids[0], 'succeeded'))).toEqual([200]);
  await system.reaches(await system.send({ url: (await system.receiver()).url }), 'succeeded');
  receiver.answers[1].open(200);
  expect(statusesOf(await system.reaches(ids[1], 'succeeded'))).toEqual([200]);
  expect(receiver.arrivals).toHaveLength(2);
}

fault('while Postgres is down the api answers 503, and results are kept until it is back', async (later) => {
  const postgres = await ownServer(later, startPostgres);
  await outlastPostgres(later, postgres.url, { begin: postgres.crash, end: postgres.restart, calls: 1 });
});

fault('a black hole that outlasts the heartbeat timeout does not get live claims rescued', async (later) => {
  const proxy = later(await startProxy(await createDatabase()));
  await outlastPostgres(later, proxy.url, { begin: proxy.blackHole, end: proxy.heal, calls: 2 });
});

fault('100 waiting requests all arrive, though Redis restarts and then restarts empty', async (later) => {
  const redis = await ownServer(later, startRedis);
  const system = later(await startSystem({ env: { REDIS_URL: redis.url }, sweeps: true }));
  const receiver = await system.receiver();
  const requests = Array.from({ length: 100 }, (_, n) => ({ url: receiver.url, delay: `${1000 + n * 40}ms` }));
  const { items } = (await system.post('/v1/requests/batch', { requests }).expect(201)).body.data;
  await redis.restart();
  await redis.restartEmpty();
  await receiver.received(100);
  expect(headerOfEach(receiver, 'webhook-id').sort()).toEqual(items.map((item) => item.id).sort());
});

fault('an api that dies just after a queue stops being ordered leaves nothing standing in line', async (later) => {
  const system = later(await startSystem({ sweeps: true }));
  const receiver = await system.receiver(({ url }) => (url === '/0' ? 500 : 200));
  await system.put('/v1/queues/q', { ordered: true }).expect(200);
  const backoff = { initial_ms: 3_600_000 };
  const requests = Array.from({ length: 200 }, (_, n) => ({ url: `${receiver.url}/${n}`, queue: 'q', backoff }));
  await system.post('/v1/requests/batch', { requests }).expect(201);
  await until(async () => (await system.sql(`SELECT FROM work WHERE status = 'blocked'`)).length === 199);

  await system.sql('UPDATE queue SET ordered = false, updated_at = now()');
  await receiver.received(200);
});

fault('with Redis black-holed from the start work goes out, and Redis is used once it answers', async (later) => {
  const proxy = later(await startProxy(process.env.TEST_REDIS_URL));
  proxy.blackHole();
  const system = later(await startSystem({ env: { REDIS_URL: proxy.url }, sweeps: true }));
  const { url } = await system.receiver(({ headers }) => (headers['sendwell-attempt'] === '1' ? 500 : 200));
  const backoff = { initial_ms: 100, max_ms: 100 };
  for (const delay of [0, '200ms']) await system.reaches(await system.send({ url, delay, backoff }), 'succeeded');

  proxy.heal();
  const redis = later(new Redis(process.env.TEST_REDIS_URL), (it) => it.disconnect());
  const [{ id }] = await system.sql('SELECT id FROM installation');
  await until(async () => {
    await system.send({ url, max_attempts: 1 });
    return (await redis.xrange(`sendwell:${id}:due:events`, '-', '+')).some(([, fields]) => fields[1] === 'completed');
  });
});

fault(
  'past what it can hold the api answers 503 with Retry-After, and delivers all that it accepted',
  async (later) => {
    const system = later(await startSystem());
    const receiver = await system.receiver();
    await system.send({ url: receiver.url });
    // Each write then takes a second, so that calls pile up behind it on any machine.
    await system.sql(`
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
    CREATE TRIGGER dawdle AFTER INSERT ON work FOR EACH STATEMENT EXECUTE FUNCTION dawdle()`);
    const body = Buffer.alloc(MIB);
    const headers = { authorization: `Bearer ${system.token}` };
    const post = () => fetch(`${system.url}/v1/send/${receiver.url}`, { method: 'POST', headers, body });
    const answers = [];
    const withStatus = (status) => answers.filter((answer) => answer.status === status);
    // A busy machine may upload one round so slowly that nothing piles up.
    await until(async () => {
      answers.push(...(await Promise.all(Array.from({ length: 80 }, post))));
      return withStatus(201).length > 0 && withStatus(503).length > 0;
    });
    const [accepted, refused] = [withStatus(201), withStatus(503).filter(({ headers }) => headers.has('retry-after'))];
    expect(accepted.length + refused.length).toBe(answers.length);
    for (const answer of accepted) await system.reaches((await answer.json()).data.id, 'succeeded');
  },
);

fault('a deliverer stops although retention is stuck behind a lock', async (later) => {
  const system = later(await startSystem({ deliverers: 0 }));
  later(await holdTransaction(system.env.DATABASE_URL, 'LOCK TABLE partition'), (release) => release());
  const deliverer = await system.addDeliverer();
  const stuck = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`;
  await until(async () => (await system.sql(stuck)).length > 0);
  await deliverer.close();
  expect((await system.sql(stuck)).length).toBeGreaterThan(0);
});
