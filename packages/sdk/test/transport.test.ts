import { once } from 'node:events';
import { ConnectionError, PlanLimitError, Sendwell, ServerError } from '@sendwell/sdk/index';
import { decodeJson, encodeJson } from '@sendwell/sdk/json';
import fc from 'fast-check';
import { startReceiver } from '../../../test/support/receiver.ts';

const REQUEST = { url: 'https://example.com/' };
const ok = (data = { id: 'req_1' }) => ({ status: 200, body: JSON.stringify({ success: true, data }) });
const apiError = (status, code, headers) => ({
  status,
  headers,
  body: JSON.stringify({ success: false, error: { code, message: 'No', details: { limit: 5 } }, request_id: 'r1' }),
});
const hangUp = (res) => void res.destroy();
const silence = () => {};

let server;
afterEach(() => server?.close());

/** A client of a server that gives these answers in turn, and the last one from then on. */
async function clientOf(answers, options) {
  server = await startReceiver(({ index }, res) => {
    const answer = answers[index] ?? answers.at(-1);
    return typeof answer === 'function' ? answer(res) : answer;
  });
  return new Sendwell({ url: server.url, apiKey: 'key', ...options });
}

const keysSent = () => server.arrivals.map(({ headers }) => headers['idempotency-key']);

test('a create is retried under one key, and the next create has another', async () => {
  const { requests } = await clientOf([hangUp, { status: 502, body: '<html>' }, ok()]);
  expect(await requests.create(REQUEST)).toEqual({ id: 'req_1' });
  await requests.create(REQUEST);
  const [first, ...rest] = keysSent();
  expect(rest.map((key) => key === first)).toEqual([true, true, false]);
});

test('a call that is unsafe to repeat is sent once', async () => {
  const { schedules } = await clientOf([hangUp, apiError(503, 'service_unavailable')]);
  await expect(schedules.delete('sch_1')).rejects.toThrow(ConnectionError);
  await expect(schedules.delete('sch_1')).rejects.toThrow(ServerError);
  expect(server.arrivals).toHaveLength(2);
});

test('even that call is retried when it never connected', async () => {
  await clientOf([ok()]);
  const { port, url } = server;
  await once(server.server.close(), 'close');
  const startAfterRefusal = (...call) =>
    fetch(...call).catch(async (error) => {
      server = await startReceiver(() => ok({ deleted: true }), { port });
      throw error;
    });
  const { schedules } = new Sendwell({ url, apiKey: 'key', fetch: startAfterRefusal });
  expect(await schedules.delete('sch_1')).toEqual({ deleted: true });
});

test('a retry never comes before Retry-After', async () => {
  await (await clientOf([apiError(503, 'service_unavailable', { 'retry-after': '1' }), ok()])).usage.get();
  expect(server.arrivals[1].at - server.arrivals[0].at).toBeGreaterThanOrEqual(1000);
});

test('a long Retry-After is left to the caller', async () => {
  const { usage } = await clientOf([{ status: 429, headers: { 'retry-after': '3600' } }]);
  await expect(usage.get()).rejects.toMatchObject({ code: 'unexpected_response', retryAfterMs: 3_600_000 });
  expect(server.arrivals).toHaveLength(1);
});

test('a plan limit is typed, and not retried', async () => {
  const { requests } = await clientOf([apiError(429, 'plan_limit_exceeded')]);
  const error = await requests.create(REQUEST).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PlanLimitError);
  expect(error).toMatchObject({ name: 'PlanLimitError', status: 429, requestId: 'r1', details: { limit: 5 } });
  expect(server.arrivals).toHaveLength(1);
});

test('a call that times out gives its key, so that it can be repeated later', async () => {
  const { requests } = await clientOf([silence], { timeoutMs: 200, maxRetries: 1 });
  const error = await requests.create(REQUEST).catch((thrown) => thrown);
  await server.received(2);
  expect([error.code, ...keysSent()]).toEqual(['timeout', error.idempotencyKey, error.idempotencyKey]);
});

test("a bulk call outlasts the client's timeout", async () => {
  const late = (res) => void setTimeout(() => res.end(ok({ count: 3 }).body), 100);
  const { requests } = await clientOf([late], { timeoutMs: 1, maxRetries: 0 });
  expect(await requests.cancelMany({ all: true })).toEqual({ count: 3 });
});

test.each([
  ['a try', silence],
  ['the wait for a retry', apiError(503, 'service_unavailable', { 'retry-after': '50' })],
])('a signal ends %s', async (_name, answer) => {
  const controller = new AbortController();
  const call = (await clientOf([answer])).usage.get({ signal: controller.signal });
  await server.received();
  controller.abort('enough');
  await expect(call).rejects.toBe('enough');
});

test('a redirect is not followed', async () => {
  const { usage } = await clientOf([{ status: 307, headers: { location: '/elsewhere' } }]);
  await expect(usage.get()).rejects.toThrow(/307, a redirect/);
  expect(server.arrivals).toHaveLength(1);
});

test('values stay in their place in the path', async () => {
  await clientOf([ok()]);
  const { queues, requests } = new Sendwell({ url: `${server.url}/behind/v1/`, apiKey: ' key\n' });
  await queues.get('a/../b?c');
  await requests.quickSend('https://example.com/../../../jobs?a=1', 'x', {}, { idempotencyKey: 'für 你' });
  expect(server.arrivals.map(({ url }) => url)).toEqual([
    '/behind/v1/queues/a%2F..%2Fb%3Fc',
    '/behind/v1/send/https://example.com/jobs?a=1',
  ]);
});

test.each([
  [/not an id/, (client) => client.requests.cancel('..')],
  [/not an id/, (client) => client.requests.get('')],
  [/not an id/, (client) => client.requests.get(undefined)],
  [/scheduled_at is Invalid Date/, (client) => client.requests.create({ ...REQUEST, scheduled_at: new Date('x') })],
  [/delay is NaN/, (client) => client.requests.create({ ...REQUEST, delay: NaN })],
  [/filter.host is undefined/, (client) => client.requests.cancelMany({ filter: { queue: 'a', host: undefined } })],
  [/metadata.a is null/, (client) => client.requests.cancelMany({ filter: { metadata: { a: null } } })],
  [/must not be empty/, (client) => client.requests.create(REQUEST, { idempotencyKey: '' })],
  [/^The x-a header holds/, (client) => client.usage.get({ headers: { 'X-A': 'secret\r\n' } })],
])('a mistake in the program is refused unsent: %s', async (message, call) => {
  await expect(call(await clientOf([ok()]))).rejects.toThrow(message);
  expect(server.arrivals).toEqual([]);
});

test('JSON keeps every integer, and all else as JSON.parse does', () => {
  const big = fc.bigInt({ min: 2n ** 53n, max: 10n ** 30n });
  const safe = fc.jsonValue().filter((value) => !/\d{16}(?![\d.e])/.test(JSON.stringify(value).replace(/\.\d+/g, '')));
  fc.assert(
    fc.property(big, safe, (id, other) => {
      const value = { id, ids: [-id], text: `: ${id}`, other: JSON.parse(JSON.stringify(other)) };
      expect(decodeJson(encodeJson(value))).toEqual(value);
    }),
    { seed: 8 },
  );
});
