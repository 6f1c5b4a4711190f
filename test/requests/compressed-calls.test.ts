import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { startSystem } from '../support/system.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

async function post(path, body, encoding = 'gzip') {
  const headers = { authorization: `Bearer ${system.token}`, 'content-encoding': encoding };
  const response = await fetch(system.url + path, { method: 'POST', headers, body });
  return { status: response.status, text: await response.text() };
}

test.each([
  ['a request', (url, text) => ['/v1/requests', JSON.stringify({ url, raw_body: text })]],
  ['a batch', (url, text) => ['/v1/requests/batch', JSON.stringify({ requests: [{ url, raw_body: text }] })]],
  ['a quick send', (url, text) => [`/v1/send/${url}`, text]],
  ['a QStash message', (url, text) => [`/v2/publish/${url}`, text]],
])('%s may be gzipped', async (_name, call) => {
  const receiver = await system.receiver();
  const text = randomBytes(100_000).toString('hex');
  const [path, body] = call(receiver.url, text);
  expect((await post(path, gzipSync(body), 'GZIP')).status).toBe(201);
  const [arrival] = await receiver.received();
  expect(arrival.text).toBe(text);
  expect(arrival.headers['content-encoding']).toBeUndefined();
});

test('the limit applies to the unpacked size', async () => {
  const { url } = await system.receiver();
  const send = async (bytes) => (await post(`/v1/send/${url}`, gzipSync(Buffer.alloc(bytes)))).status;
  expect([await send(2 ** 20 + 1), await send(2 ** 25), await send(2 ** 20)]).toEqual([413, 413, 201]);
});

test.each([
  ['plain text', '{}', 'gzip', 'not gzip'],
  ['gzip that is cut short', gzipSync('{"url":"https://example.com"}').subarray(0, -4), 'gzip', 'not gzip'],
  ['another encoding', '{}', 'br', 'Must be gzip'],
])('%s is a 422 that names the cause', async (_name, body, encoding, cause) => {
  expect(await post('/v1/requests', body, encoding)).toEqual({ status: 422, text: expect.stringContaining(cause) });
});
