import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { loadSettings } from '@sendwell/core/settings';
import { reseal } from '@sendwell/store/encryption/reseal';
import { moveToPartitions } from '@sendwell/store/engine/move-partition';
import { openStore } from '@sendwell/store/open';
import { clientFor } from '../support/client.ts';
import { startSystem, withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const LIMIT = 64 * 1024;

let system;
beforeAll(async () => void (system = await startSystem()));
afterAll(() => system.close());

async function responseOf(client, id) {
  const { body_base64, ...rest } = (await client.get(`/v1/requests/${id}/response`).expect(200)).body.data;
  return { ...rest, body: Buffer.from(body_base64, 'base64') };
}

async function keep(respond, request = {}) {
  const id = await system.send({ url: (await system.receiver(respond)).url, keep_response: true, ...request });
  await system.reaches(id, 'succeeded');
  return responseOf(system, id);
}

test.concurrent.each([0, LIMIT, LIMIT + 1, 10 * LIMIT])('a body of %d bytes is kept up to 64 KB', async (size) => {
  const body = randomBytes(size);
  const kept = await keep(() => ({ status: 201, headers: { 'X-Id': ['a', 'b'] }, body }));
  expect(kept).toMatchObject({ status: 201, headers: { 'x-id': 'a, b' }, truncated: size > LIMIT });
  expect(kept.body.equals(body.subarray(0, LIMIT))).toBe(true);
});

test.concurrent("a body is decompressed, and echoes of the request's headers are redacted", async () => {
  const kept = await keep(
    ({ headers }) => ({
      status: 200,
      headers: { 'Content-Encoding': 'gzip', 'Content-Type': headers.accept, 'X-Echo': headers.authorization },
      body: gzipSync(`You sent ${headers.authorization}`),
    }),
    { headers: { Authorization: 'Bearer hunter22', Accept: 'text/plain' } },
  );
  expect(kept.body.toString()).toBe('You sent [REDACTED]');
  expect(kept.headers).toMatchObject({ 'x-echo': '[REDACTED]', 'content-type': 'text/plain' });
  expect(kept.headers).not.toHaveProperty('content-encoding');
});

test.concurrent('callbacks carry the last response that arrived, however the request ends', async () => {
  const hook = await system.receiver();
  const answers = (...replies) =>
    system.receiver(({ index }, res) => replies[index] ?? void res.destroy()).then(({ url }) => url);
  const [busy, done] = [500, 200].map((status) => ({
    status,
    headers: { Connection: 'close' },
    body: `was ${status}`,
  }));
  const common = { keep_response: true, callback_url: hook.url, max_attempts: 2, backoff: { initial_ms: 1 } };
  const ids = await Promise.all(
    [
      { url: await answers(busy, done) },
      { url: await answers(busy) },
      { url: await answers(busy), backoff: { initial_ms: 3_600_000 } },
      { url: await answers() },
      { url: await answers(done), keep_response: false },
    ].map((request) => system.send({ ...common, ...request })),
  );
  await until(async () => (await system.detail(ids[2])).attempt_count === 1);
  await system.post(`/v1/requests/${ids[2]}/cancel`).expect(200);
  const callbacks = (await hook.received(5)).map(({ text }) => JSON.parse(text));
  const told = ids.map((id) => callbacks.find((each) => each.id === id).response);
  expect(told.map((each) => each && atob(each.body_base64))).toEqual([
    'was 200',
    'was 500',
    'was 500',
    null,
    undefined,
  ]);
  await system.get(`/v1/requests/${ids[3]}/response`).expect(404, /none has arrived/);
  await system.get(`/v1/requests/${ids[4]}/response`).expect(404, /keep_response was not set/);
  await (await system.project()).get(`/v1/requests/${ids[0]}/response`).expect(404, /No such request/);
});

test.concurrent("a schedule's runs and their replays keep responses too", async () => {
  const { url } = await system.receiver(({ index }) => ({ status: 200, body: `run ${index}` }));
  const timing = { type: 'interval', every_seconds: 3600 };
  const created = await system.post('/v1/schedules', { name: 'a', timing, request: { url, keep_response: true } });
  expect(created.body.data.request.keep_response).toBe(true);
  const { id } = (await system.post(`/v1/schedules/${created.body.data.id}/trigger`)).body.data;
  await system.reaches(id, 'succeeded');
  const replay = (await system.post(`/v1/requests/${id}/replay`).expect(201)).body.data;
  await system.reaches(replay.id, 'succeeded');
  expect(String((await responseOf(system, id)).body)).toBe('run 0');
  expect(String((await responseOf(system, replay.id)).body)).toBe('run 1');
});

test.concurrent('a response is sealed, and survives a move to another partition and a change of key', () =>
  withSystem({}, async (own) => {
    const { url } = await own.receiver(() => ({ status: 200, body: 'card 4242' }));
    const id = await own.send({ url, keep_response: true });
    await own.reaches(id, 'succeeded');
    const [{ kept_response, partition }] = await own.sql('SELECT kept_response, partition FROM record');
    expect(kept_response.includes('card 4242')).toBe(false);
    await moveToPartitions(own.api.store.db, partition, [{ id, target: partition + 1 }]);
    await Promise.all([own.api.close(), own.deliverers[0].close()]);

    const newKey = randomBytes(32).toString('base64');
    const store = await openStore(
      loadSettings({ ...own.env, SENDWELL_ENCRYPTION_KEY: `${newKey},${own.env.SENDWELL_ENCRYPTION_KEY}` }),
    );
    await until(() => reseal(store)).finally(() => store.close());
    const api = await own.addApi({ SENDWELL_ENCRYPTION_KEY: newKey });
    expect(String((await responseOf(clientFor(api.url, own.token), id)).body)).toBe('card 4242');
  }),
);
