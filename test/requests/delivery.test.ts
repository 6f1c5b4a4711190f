import { Webhook } from 'standardwebhooks';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';

const FAST = { initial_ms: 10, max_ms: 20 };
let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

test('delivers a request with its body, headers and a signature, and records the attempt', async () => {
  const receiver = await system.receiver();
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  const request = {
    url: `${receiver.url}/hook?a=1`,
    method: 'put',
    headers: { 'X-Token': 'secret-token' },
    body: { n: 1 },
    metadata: { order: 7 },
  };
  const created = await system.post('/v1/requests', request).set('traceparent', traceparent).expect(201);
  const { id } = created.body.data;
  expect(created.body).toMatchObject({
    success: true,
    error: null,
    meta: null,
    request_id: created.headers['x-request-id'],
  });
  expect(created.body.data).toMatchObject({ status: 'queued', scheduled_at: null, replayed_from_request_id: null });

  const [arrival] = await receiver.received();
  expect(arrival).toMatchObject({ method: 'PUT', url: '/hook?a=1', text: '{"n":1}' });
  expect(arrival.headers).toMatchObject({
    'content-type': 'application/json',
    'x-token': 'secret-token',
    'sendwell-request-id': id,
    'sendwell-attempt': '1',
    'webhook-id': id,
    traceparent,
  });
  const { current } = (await system.get('/v1/signing-secrets')).body.data;
  expect(new Webhook(current).verify(arrival.text, arrival.headers)).toEqual({ n: 1 });

  const detail = await system.reaches(id, 'succeeded');
  expect(detail).toMatchObject({
    max_attempts: 10,
    timeout_seconds: 30,
    metadata: { order: 7 },
    headers: { 'X-Token': '[REDACTED]' },
    cancelled_at: null,
  });
  expect(detail.attempts).toMatchObject([
    { attempt_number: 1, status: 'succeeded', response_status_code: 200, retry: null },
  ]);
  expect([detail.created_at, detail.started_at, detail.completed_at]).toEqual(
    [detail.created_at, detail.started_at, detail.completed_at].sort(),
  );
});

test('quick send forwards the raw path, the bytes and the chosen headers', async () => {
  const receiver = await system.receiver();
  const bytes = Buffer.from([0, 255, 13, 10]);
  await system
    .post(`/v1/send/${receiver.url}/a%2Fb/%E0?x=1&y=%20`)
    .set({ 'Content-Type': 'application/octet-stream', 'Sendwell-Method': 'patch', 'Sendwell-Forward-X-Key': 'k' })
    .send(bytes)
    .expect(201);
  const [arrival] = await receiver.received();
  expect(arrival).toMatchObject({ method: 'PATCH', url: '/a%2Fb/%E0?x=1&y=%20', body: bytes });
  expect(arrival.headers).toMatchObject({ 'content-type': 'application/octet-stream', 'x-key': 'k' });
  expect(arrival.headers.authorization).toBeUndefined();
});

test.each(['GET', 'HEAD', 'POST', 'DELETE'])('sends %s with no body', async (method) => {
  const receiver = await system.receiver();
  await system.reaches(await system.send({ url: receiver.url, method }), 'succeeded');
  expect(receiver.arrivals).toMatchObject([{ method, text: '' }]);
});

test('a delayed request is never early, and keeps the offset it was given', async () => {
  const receiver = await system.receiver();
  const dueAt = Date.now() + 700;
  const scheduled_at = new Date(dueAt + 2 * 3_600_000).toISOString().replace('Z', '+02:00');
  const { data } = (await system.post('/v1/requests', { url: receiver.url, scheduled_at }).expect(201)).body;
  expect(data.scheduled_at).toBe(scheduled_at);
  expect((await receiver.received())[0].at).toBeGreaterThanOrEqual(dueAt);
  expect((await system.reaches(data.id, 'succeeded')).scheduled_at).toBe(scheduled_at);
});

test('delivers a batch of 1,000 once each, and answers in order', async () => {
  const receiver = await system.receiver();
  const requests = Array.from({ length: 1000 }, (_, n) => ({ url: `${receiver.url}/${n}`, body: n }));
  const { items } = (await system.post('/v1/requests/batch', { requests }).expect(201)).body.data;
  const arrivals = await receiver.received(1000);
  expect(arrivals.map((each) => `${each.headers['webhook-id']} ${each.text}`).sort()).toEqual(
    items.map((item, n) => `${item.id} ${n}`).sort(),
  );
});

test('retries a 503 under one webhook-id, and shows why', async () => {
  const receiver = await system.receiver(
    ({ index }) => [{ status: 503, headers: { 'Retry-After': '1' }, body: 'busy' }, 503, 200][index],
  );
  const detail = await system.reaches(await system.send({ url: receiver.url, backoff: FAST }), 'succeeded');
  expect(receiver.arrivals.map(({ headers }) => [headers['webhook-id'], headers['sendwell-attempt']])).toEqual(
    ['1', '2', '3'].map((n) => [detail.id, n]),
  );
  expect(detail.attempts).toMatchObject([
    {
      status: 'failed',
      response_status_code: 503,
      response_excerpt: 'busy',
      retry: {
        reason: 'http_5xx',
        retry_after_raw: '1',
        retry_after_status: 'valid',
        selected_delay_ms: 1000,
        delay_source: 'retry_after',
      },
    },
    { retry: { retry_after_raw: null, retry_after_status: null, delay_source: 'exponential_backoff' } },
    { status: 'succeeded', retry: null },
  ]);
  expect(receiver.arrivals[1].at).toBeGreaterThanOrEqual(Date.parse(detail.attempts[0].retry.next_attempt_at));
});

test('gives up when the budget is spent, and at once on a final status', async () => {
  const receiver = await system.receiver(({ url }) => Number(url.slice(1)));
  const [exhausted, final] = await Promise.all(
    [500, 404].map(async (status) =>
      system.reaches(await system.send({ url: `${receiver.url}/${status}`, max_attempts: 3, backoff: FAST }), 'failed'),
    ),
  );
  expect(exhausted).toMatchObject({ failure_reason: 'exhausted', attempts: [{}, {}, { retry: null }] });
  expect(final).toMatchObject({
    failure_reason: 'permanent-status',
    response_status: 404,
    attempts: [{ retry: null }],
  });
});

test('both secrets verify deliveries straight after a rotation', async () => {
  const project = await system.project();
  const receiver = await system.receiver();
  await project.reaches(await project.send({ url: receiver.url, body: 1 }), 'succeeded');
  const before = (await project.get('/v1/signing-secrets')).body.data;
  const after = (await project.post('/v1/signing-secrets/rotate').expect(200)).body.data;
  expect(after).toEqual({
    current: expect.stringMatching(/^whsec_/),
    previous: before.current,
    assertion: before.assertion,
  });
  await project.send({ url: receiver.url, body: 2 });
  const [old, fresh] = await receiver.received(2);
  expect(
    [before.current, after.current].map((secret) => new Webhook(secret).verify(fresh.text, fresh.headers)),
  ).toEqual([2, 2]);
  expect(() => new Webhook(after.current).verify(old.text, old.headers)).toThrow();
});

test('a request that expires while it waits fails with no attempt, and its callbacks are told', async () => {
  const receiver = await system.receiver();
  const expires_at = new Date(Date.now() + 100).toISOString();
  const callbacks = { callback_url: `${receiver.url}/all`, failure_callback_url: `${receiver.url}/failed` };
  const id = await system.send({ url: receiver.url, delay: '1h', expires_at, ...callbacks });
  expect(await system.reaches(id, 'failed')).toMatchObject({
    failure_reason: 'expired',
    started_at: null,
    attempts: [],
  });
  const arrivals = await receiver.received(2);
  expect(arrivals.map((each) => each.url).sort()).toEqual(['/all', '/failed']);
  expect(JSON.parse(arrivals[0].text)).toMatchObject({
    id,
    status: 'failed',
    failure_reason: 'expired',
    last_attempt: null,
  });
});

test('one key runs one at a time, highest priority first', async () => {
  const first = latch();
  const receiver = await system.receiver(async () => (await first, 200));
  await system.send({ url: `${receiver.url}/first`, concurrency_key: 'k' });
  await receiver.received();
  const requests = [1, 3, 2].map((priority) => ({
    url: `${receiver.url}/${priority}`,
    concurrency_key: 'k',
    priority,
  }));
  await system.post('/v1/requests/batch', { requests }).expect(201);
  await system.send({ url: `${receiver.url}/other`, concurrency_key: 'other' });
  await receiver.received(2);
  first.open();
  expect((await receiver.received(5)).map((each) => each.url)).toEqual(['/first', '/other', '/3', '/2', '/1']);
});

test('keeps payloads and header values out of the database and the log', async () => {
  const receiver = await system.receiver(({ headers }) => ({
    status: 401,
    body: `bad token ${headers.authorization.slice(7)}.`,
  }));
  const id = await system.send({
    url: `${receiver.url}/path-secret`,
    headers: { Authorization: 'Bearer header-secret' },
    body: 'body-secret',
  });
  expect((await system.reaches(id, 'failed')).attempts[0].response_excerpt).toBe('bad token [REDACTED].');
  const { current } = (await system.get('/v1/signing-secrets')).body.data;
  const rows = await Promise.all(
    ['delivery', 'attempt', 'project', 'api_key'].map((table) => system.sql(`SELECT * FROM ${table}`)),
  );
  const stored = rows
    .flat()
    .flatMap(Object.values)
    .map((value) => (Buffer.isBuffer(value) ? value.toString() : JSON.stringify(value)))
    .join();
  for (const secret of ['header-secret', 'body-secret', current, system.token])
    expect(stored.includes(secret)).toBe(false);
  expect(JSON.stringify(system.logs)).toContain(id);
  expect(JSON.stringify(system.logs)).not.toMatch(/-secret/);
});
