import supertest from 'supertest';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';

// Never due while the tests run.
const LATER = { url: 'https://example.com/hook', delay: '30d' };

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

describe('errors', () => {
  test.each([
    ['get', '/v1/requests', 401, 'unauthorized'],
    ['get', '/v1/admin/projects', 401, 'unauthorized'],
    ['post', '/v1/nothing', 404, 'not_found'],
  ])('%s %s with no key is a %i in the envelope', async (method, path, status, code) => {
    const { body, headers } = await supertest(system.url)[method](path).expect(status);
    expect(body).toEqual({
      success: false,
      data: null,
      error: { code, message: expect.any(String) },
      meta: null,
      request_id: headers['x-request-id'],
    });
  });

  test.each([
    [{ url: undefined }, 'url', /Required/],
    [{ url: 'http://example.com' }, 'url', /HTTPS/],
    [{ url: 'https://user:pass@example.com' }, 'url', /credentials/],
    [{ url: `https://example.com/${'a'.repeat(8192)}` }, 'url', /8 KB/],
    [{ dealy: 1 }, 'dealy', /Unknown/],
    [{ method: 'TRACE' }, 'method', /one of GET/],
    [{ method: 'get', body: {} }, 'body', /takes no body/],
    [{ body: 1, raw_body: 'a' }, 'raw_body', /only one/],
    [{ raw_body_base64: '***' }, 'raw_body_base64', /base64/],
    [{ raw_body: 'a'.repeat(2 ** 20 + 1) }, 'raw_body', /1 MiB/],
    [{ headers: { 'X-A': 'a\r\nX-B: b' } }, 'headers.X-A', /line breaks/],
    [{ headers: { Host: 'a' } }, 'headers.Host', /connection/],
    [{ headers: { 'Webhook-Id': 'a' } }, 'headers.Webhook-Id', /itself/],
    [{ delay: '5 fortnights' }, 'delay', /seconds or text/],
    [{ delay: '4000d' }, 'delay', /10 years/],
    [{ delay: null, scheduled_at: '2030-01-01T09:00:00' }, 'scheduled_at', /no offset/],
    [{ delay: null, scheduled_at: '2030-02-30T09:00:00Z' }, 'scheduled_at', /no such date/],
    [{ scheduled_at: '2030-01-01T09:00:00Z' }, 'delay', /either/],
    [{ max_attempts: 51 }, 'max_attempts', /1 to 50/],
    [{ metadata: ['a'] }, 'metadata', /object/],
    [{ dedupe_key: 'é'.repeat(257) }, 'dedupe_key', /512 bytes/],
  ])('bad field %# is a 422 that names it', async (fields, path, message) => {
    const { error } = (await system.post('/v1/requests', { ...LATER, ...fields }).expect(422)).body;
    expect(error).toMatchObject({ code: 'validation_error', details: { [path]: [expect.stringMatching(message)] } });
  });

  test('malformed, deep and oversized JSON is refused', async () => {
    const post = (text) => system.post('/v1/requests/batch').type('text/plain').send(text);
    expect((await post('{"a":').expect(422)).body.error.message).toMatch(/Not valid JSON/);
    expect((await post('['.repeat(100_000)).expect(422)).body.error.message).toMatch(/100 deep/);
    expect((await post(' '.repeat(16 * 2 ** 20 + 1)).expect(413)).body.error.code).toBe('payload_too_large');
    await system
      .post('/v1/send/https://example.com')
      .send('a'.repeat(2 ** 20 + 1))
      .expect(413);
    await system.post('/v1/send/https://example.com').set('Sendwell-Dealy', '1h').expect(422);
  });

  test('a batch is all or nothing', async () => {
    const project = await system.project();
    const batch = async (requests) =>
      (await project.post('/v1/requests/batch', { requests }).expect(422)).body.error.details;
    expect(Object.keys(await batch([LATER, { url: 'ftp://example.com' }]))).toEqual(['requests.1.url']);
    expect(Object.keys(await batch(Array(1001).fill(LATER)))).toEqual(['requests']);
    expect((await project.get('/v1/requests')).body.data.items).toEqual([]);
  });
});

describe('idempotency and dedupe', () => {
  test('50 concurrent creates with one key, over two apis, make one request', async () => {
    const project = await system.project();
    const urls = [system.url, (await system.addApi()).url];
    const create = (url, request) =>
      supertest(url)
        .post('/v1/requests')
        .auth(project.token, { type: 'bearer' })
        .set('Idempotency-Key', 'k')
        .send(request);
    const answers = await Promise.all(Array.from({ length: 50 }, (_, n) => create(urls[n % 2], LATER).expect(201)));
    expect(new Set(answers.map((each) => JSON.stringify(each.body.data))).size).toBe(1);
    await create(urls[0], { ...LATER, body: 1 }).expect(409);
    expect((await project.get('/v1/usage')).body.data.monthly_requests.used).toBe(1);
    expect((await system.post('/v1/requests', LATER).set('Idempotency-Key', 'k').expect(201)).body.data.id).not.toBe(
      answers[0].body.data.id,
    );
  });

  test('repeats and first calls that arrive together each get their own answer', async () => {
    const create = async (n) =>
      (
        await system
          .post('/v1/requests', { ...LATER, metadata: { n } })
          .set('Idempotency-Key', `mixed ${n}`)
          .expect(201)
      ).body.data.id;
    const numbers = Array.from({ length: 30 }, (_, n) => n);
    const firsts = await Promise.all(numbers.filter((n) => n % 2).map(create));
    const ids = await Promise.all(numbers.map(create));
    expect(ids.filter((_, n) => n % 2)).toEqual(firsts);
    expect(await Promise.all(ids.map(async (id) => (await system.detail(id)).metadata.n))).toEqual(numbers);
  });

  test('a refused call does not use up its key, and Sendwell headers are part of the input', async () => {
    const send = (delay) =>
      system.post('/v1/send/https://example.com').set({ 'Idempotency-Key': 'q', 'Sendwell-Delay': delay });
    await send('soon').expect(422);
    await send('30d').expect(201);
    await send('31d').expect(409);
  });

  test('50 concurrent creates with one dedupe key make one request and one delivery', async () => {
    const receiver = await system.receiver();
    const request = { url: receiver.url, dedupe_key: 'fifty', delay: '1h' };
    const answers = await Promise.all(Array.from({ length: 50 }, () => system.post('/v1/requests', request)));
    expect(answers.map((each) => each.status).sort()).toEqual([...Array(49).fill(200), 201]);
    await system.post('/v1/requests', { ...request, url: `${receiver.url}/other` }).expect(409);
    const { id } = (await system.post('/v1/requests', { ...request, delay: 0, body: 'last' }).expect(200)).body.data;
    expect(new Set(answers.map((each) => each.body.data.id))).toEqual(new Set([id]));
    await system.reaches(id, 'succeeded');
    expect(receiver.arrivals.map((each) => each.text)).toEqual(['"last"']);
    expect(await system.send(request)).not.toBe(id);
  });

  test.each([200, 500, 404])(
    'a hit on a running request that gets %i is sent afterwards, under a new webhook-id',
    async (status) => {
      const running = latch();
      const receiver = await system.receiver(async ({ index }) => (index === 0 ? (await running, status) : 200));
      const request = { url: receiver.url, dedupe_key: `running ${status}`, max_attempts: 1 };
      const id = await system.send({ ...request, body: 'old' });
      await receiver.received();
      await system.post('/v1/requests', { ...request, body: 'new' }).expect(200);
      running.open();
      expect((await system.reaches(id, 'succeeded')).attempts).toHaveLength(2);
      expect(receiver.arrivals.map((each) => each.text)).toEqual(['"old"', '"new"']);
      expect(new Set(receiver.arrivals.map((each) => each.headers['webhook-id'])).size).toBe(2);
    },
  );
});

describe('move, cancel and replay', () => {
  test('a waiting request moves, and a finished one does not', async () => {
    const receiver = await system.receiver();
    const id = await system.send({ url: receiver.url, delay: '90d' });
    const scheduled_at = `${new Date().getFullYear() + 2}-01-01T09:00:00-05:00`;
    expect((await system.patch(`/v1/requests/${id}`, { scheduled_at }).expect(200)).body.data).toMatchObject({
      status: 'scheduled',
      scheduled_at,
    });
    await system.patch(`/v1/requests/${id}`, {}).expect(422);
    await system.patch(`/v1/requests/${id}`, { scheduled_at: '2001-01-01T00:00:00Z' }).expect(200);
    await system.reaches(id, 'succeeded');
    await system.patch(`/v1/requests/${id}`, { delay: 1 }).expect(409);
    await system.post(`/v1/requests/${id}/cancel`).expect(409);
  });

  test('cancelling twice is fine, and frees the dedupe key', async () => {
    const id = await system.send({ ...LATER, dedupe_key: 'freed' });
    const { data } = (await system.post(`/v1/requests/${id}/cancel`).expect(200)).body;
    expect(data).toMatchObject({ status: 'cancelled', cancelled_at: expect.any(String), completed_at: null });
    expect((await system.post(`/v1/requests/${id}/cancel`).expect(200)).body.data).toEqual(data);
    await system.send({ ...LATER, dedupe_key: 'freed' });
  });

  test.each([
    [503, 'cancelled'],
    [200, 'succeeded'],
  ])('a cancel during an attempt that gets %i ends as %s', async (status, ending) => {
    const running = latch();
    const receiver = await system.receiver(async () => (await running, status));
    const id = await system.send({ url: receiver.url, dedupe_key: ending });
    await receiver.received();
    await system.post(`/v1/requests/${id}/cancel`).expect(202);
    await system.send({ ...LATER, dedupe_key: ending });
    running.open();
    expect((await system.reaches(id, ending)).attempts).toMatchObject([{ response_status_code: status, retry: null }]);
  });

  test('a replay merges headers by name, and drops them for another origin', async () => {
    const [first, other] = [await system.receiver(() => 400), await system.receiver()];
    const id = await system.send({
      url: first.url,
      headers: { Authorization: 'old', 'X-Kept': 'kept' },
      body: 7,
      dedupe_key: 'r',
      metadata: { a: 1 },
    });
    await system.reaches(id, 'failed');
    const replay = (await system.post(`/v1/requests/${id}/replay`, { headers: { authorization: 'new' } }).expect(201))
      .body.data;
    expect(await system.reaches(replay.id, 'failed')).toMatchObject({
      replayed_from_request_id: id,
      dedupe_key: null,
      metadata: { a: 1 },
    });
    expect(first.arrivals[1]).toMatchObject({
      text: '7',
      headers: { authorization: 'new', 'x-kept': 'kept', 'webhook-id': replay.id },
    });
    await system.post(`/v1/requests/${id}/replay`, { url: other.url }).expect(201);
    const [{ headers, text }] = await other.received();
    expect([text, headers.authorization, headers['x-kept']]).toEqual(['7', undefined, undefined]);
    await system.post(`/v1/requests/${await system.send(LATER)}/replay`).expect(409);
  });
});

describe('lists', () => {
  let project, receiver, ids, midpoint;
  beforeAll(async () => {
    project = await system.project();
    receiver = await system.receiver(({ url }) => Number(url.slice(1)));
    ids = { ok: await project.send({ url: `${receiver.url}/200`, queue: 'mail', metadata: { order: 7, paid: true } }) };
    const { completed_at } = await project.reaches(ids.ok, 'succeeded');
    midpoint = encodeURIComponent(completed_at.replace('Z', '+00:00'));
    ids.bad = await project.send({ url: `${receiver.url}/410`, metadata: { order: '7' } });
    await project.reaches(ids.bad, 'failed');
    ids.later = await project.send({ ...LATER, dedupe_key: 'a b' });
  });

  test.each([
    [() => '', ['later', 'bad', 'ok']],
    [() => 'status=FAILED,scheduled', ['later', 'bad']],
    [() => 'status=queued', []],
    [() => 'queue=mail', ['ok']],
    [() => 'host=EXAMPLE.com', ['later']],
    [() => `host=127.0.0.1:${receiver.port}`, ['bad', 'ok']],
    [() => 'host=127.0.0.1:1', []],
    [() => `url=${receiver.url}/410`, ['bad']],
    [() => 'dedupe_key=a+b', ['later']],
    [() => 'response_status=410', ['bad']],
    [() => 'metadata.order=7', ['bad', 'ok']],
    [() => 'metadata.order=7&metadata.paid=true', ['ok']],
    [() => `created_after=${midpoint}`, ['later', 'bad']],
    [() => `created_before=${decodeURIComponent(midpoint)}`, ['ok']],
    [() => `completed_after=${midpoint}`, ['bad']],
    [() => 'completed_before=2999-01-01T00:00:00Z', ['bad', 'ok']],
  ])('%s', async (query, expected) => {
    const { items } = (await project.get(`/v1/requests?${query()}`).expect(200)).body.data;
    expect(items.map((item) => item.id)).toEqual(expected.map((name) => ids[name]));
  });

  test('pages by cursor, and refuses what it does not know', async () => {
    const first = (await project.get('/v1/requests?limit=2')).body.data;
    const second = (await project.get(`/v1/requests?limit=2&cursor=${first.next_cursor}`)).body.data;
    expect([...first.items, ...second.items].map((item) => item.id)).toEqual([ids.later, ids.bad, ids.ok]);
    expect(second).toMatchObject({ next_cursor: null, history_retention_days: 30, has_hidden_history: false });
    for (const query of ['limit=201', 'stauts=failed', 'cursor=x', 'status=lost'])
      await project.get(`/v1/requests?${query}`).expect(422);
  });

  test("another project's request is a 404 on every route", async () => {
    await system.get(`/v1/requests/${ids.later}`).expect(404);
    await system.patch(`/v1/requests/${ids.later}`, { delay: 0 }).expect(404);
    await system.post(`/v1/requests/${ids.later}/cancel`).expect(404);
    await system.post(`/v1/requests/${ids.bad}/replay`).expect(404);
    expect((await project.detail(ids.later)).status).toBe('scheduled');
  });
});
