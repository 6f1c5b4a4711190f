import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { Sendwell } from '@sendwell/sdk/index';
import { Client, QstashRatelimitError } from '@upstash/qstash';
import { clientFor } from '../support/client.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const MIB = 2 ** 20;
const LATER = { url: 'http://127.0.0.1/', delay: '1d' };

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 0 })));
afterAll(() => system.close());

/** Declares a batch of 12 MiB, sends a part of it and stops. `dropped` gives the response once the connection closes. */
async function stall(url, token, sentBytes) {
  const headers = { authorization: `Bearer ${token}`, 'content-length': 12 * MIB, expect: '100-continue' };
  const req = http.request(`${url}/v1/requests/batch`, { method: 'POST', headers }).on('error', () => {});
  const closed = new Promise((resolve) => req.on('close', resolve));
  const dropped = once(req, 'response').then(async ([res]) => {
    const { message } = JSON.parse(await text(res)).error;
    await closed;
    return `${res.statusCode} ${message}`;
  });
  await once(req, 'continue');
  await new Promise((resolve) => req.write(Buffer.alloc(sentBytes, ' '), resolve));
  return { req, dropped };
}

test.concurrent.each([
  ['at once', 1, false],
  ['near their end', 12 * MIB - 1, true],
])('two large uploads that stall %s do not keep other projects out', async (_, sentBytes, isInTheWay) => {
  const { url } = await system.addApi();
  const [first, second, other] = await Promise.all([system.project(), system.project(), system.project()]);
  const uploads = await Promise.all([first, second].map(({ token }) => stall(url, token, sentBytes)));

  const client = clientFor(url, other.token);
  await Promise.all(Array.from({ length: 10 }, () => client.send({ ...LATER, raw_body: 'x'.repeat(20_000) })));
  const requests = Array(12).fill({ ...LATER, raw_body: 'x'.repeat(MIB) });
  await client.post('/v1/requests/batch', { requests }).expect(201);
  const dropped = Promise.any(uploads.map((upload) => upload.dropped)).catch(String);
  if (isInTheWay) expect(await dropped).toMatch(/^503 The body stopped arriving/);
  for (const { req } of uploads) req.destroy();
});

const refusal = (call) => until(() => call().then((response) => response.status === 429 && response));

test.concurrent('past its calls a second, a project gets 429 in /v1 and /v2 until the limit is cleared', async () => {
  const [limited, other] = [await system.project({ calls_per_second: 1 }), await system.project()];
  const v1 = await refusal(() => limited.get('/v1/usage'));
  expect(v1.headers['retry-after']).toBe('1');
  expect(v1.body.error).toMatchObject({
    code: 'plan_limit_exceeded',
    details: { resource: 'calls_per_second', limit: 1 },
  });
  const v2 = await refusal(() => limited.get('/v2/queues'));
  expect(v2.headers).toMatchObject({ 'retry-after': '1', 'burst-ratelimit-limit': '1' });
  const qstash = new Client({ baseUrl: system.url, token: limited.token, retry: false });
  // The client prints each failure.
  const printing = jest.spyOn(console, 'error').mockImplementation(() => {});
  const failure = await until(() =>
    qstash.schedules.list().then(
      () => false,
      (error) => error,
    ),
  );
  printing.mockRestore();
  expect(failure).toBeInstanceOf(QstashRatelimitError);

  const burst = (client) => Promise.all(Array.from({ length: 20 }, () => client.get('/v1/usage').expect(200)));
  await burst(other);
  await system.admin.patch(`/v1/admin/projects/${limited.id}`, { plan: { calls_per_second: null } }).expect(200);
  await burst(limited);
});

test.concurrent('the SDK waits out the limit, and a refused call stores nothing', async () => {
  const limited = await system.project({ calls_per_second: 2 });
  const sdk = new Sendwell({ url: system.url, apiKey: limited.token });
  await Promise.all(Array.from({ length: 4 }, () => sdk.requests.create(LATER)));
  const usage = await until(async () => (await limited.get('/v1/usage').expect(200)).body.data);
  expect(usage).toMatchObject({ plan: { calls_per_second: 2 }, monthly_requests: { used: 4 } });
});
