import { clientFor } from '../support/client.ts';
import { jobsProject, rootJob, testCatalogue } from '../support/jobs.ts';
import { startSystem } from '../support/system.ts';

let system, secondApi;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  secondApi = await system.addApi();
});
afterAll(() => system.close());

const request = (key, fields) => ({ url: 'http://127.0.0.1:9/', delay: '1h', idempotency_key: key, ...fields });
const batch = (client, requests) => client.post('/v1/requests/batch', { requests });
const idsOf = ({ body }) => body.data.items.map(({ id }) => id);
const charged = async (client) => (await client.get('/v1/usage').expect(200)).body.data.monthly_requests.used;

test('a repeat gets the first id, alone or in any batch, and is not charged', async () => {
  const client = await system.project();
  const first = await client.post('/v1/requests', request('a')).expect(201);
  expect((await client.post('/v1/requests', request('a')).expect(201)).body.data).toEqual(first.body.data);
  const mixed = [request('b'), request('a'), request(null), request('b')];
  const [b, a, unkeyed, bAgain] = idsOf(await batch(client, mixed).expect(201));
  expect([a, bAgain, new Set([a, b, unkeyed]).size]).toEqual([first.body.data.id, b, 3]);
  expect(await client.send(request('b'))).toBe(b);
  expect(await charged(client)).toBe(3);
  expect(await (await system.project()).send(request('a'))).not.toBe(a);
});

test('the order of fields, a null field and the spelling of a delay are not content', async () => {
  const client = await system.project();
  const id = await client.send(request('a', { headers: { A: '1', B: '2' } }));
  expect(await client.send({ headers: { B: '2', A: '1' }, queue: null, ...request('a', { delay: 3600 }) })).toBe(id);
});

test.each([
  ['"body": {"n": 1}', '"body": {"n": 2}'],
  ['"body": 9007199254740993', '"body": 9007199254740992'],
  ['"body": [1, 2]', '"body": [2, 1]'],
  ['"body": null', '"queue": null'],
  ['"headers": {"A": "1"}', '"headers": {"A": "2"}'],
  ['"metadata": {"a": 1}', '"metadata": {"a": "1"}'],
  ['"delay": 60', '"delay": 61'],
])('%s and %s under one key is a conflict', async (one, other) => {
  const send = (field) =>
    system.post('/v1/requests', `{"url": "http://127.0.0.1:9/", "idempotency_key": ${JSON.stringify(one)}, ${field}}`);
  await send(one).expect(201);
  await send(other).expect(409);
  await send(one).expect(201);
});

test("a refused batch names the item by the caller's count, and uses up no key", async () => {
  const client = await system.project();
  await client.send(request('a'));
  const problems = async (status, requests) =>
    Object.keys((await batch(client, requests).expect(status)).body.error.details);
  expect(await problems(409, [request('b'), request('a', { body: 1 })])).toEqual(['requests.1.idempotency_key']);
  expect(await problems(409, [request('b'), request('b', { body: 1 })])).toEqual(['requests.1.idempotency_key']);
  const badUrl = request('c', { url: 'nowhere' });
  expect(await problems(422, [request('a'), request('b'), request('b'), badUrl])).toEqual(['requests.3.url']);
  expect(await problems(422, [request('')])).toEqual(['requests.0.idempotency_key']);
  await client.send(request('b', { body: 2 }));
  expect(await charged(client)).toBe(2);
});

test('a repeat is answered when the plan is used up', async () => {
  const client = await system.project({ monthly_requests: 2 });
  const a = await client.send(request('a'));
  const ids = idsOf(await batch(client, [request('a'), request('b')]).expect(201));
  expect(idsOf(await batch(client, [request('a'), request('b')]).expect(201))).toEqual([a, ids[1]]);
  await batch(client, [request('a'), request('c')]).expect(429);
});

test('a repeat does not undo a later change under the same dedupe key', async () => {
  const client = await system.project();
  const version = (n) => request(`v${n}`, { dedupe_key: 'doc', metadata: { n } });
  const id = await client.send(version(1));
  await client.post('/v1/requests', version(2)).expect(200);
  expect(await client.send(version(1))).toBe(id);
  await client.post('/v1/requests', version(2)).expect(200);
  await client.send(version(1));
  expect((await client.detail(id)).metadata).toEqual({ n: 2 });
});

test('an Idempotency-Key header works beside the keys of items, even with the same text', async () => {
  const client = await system.project();
  const send = (header, requests) => batch(client, requests).set('Idempotency-Key', header);
  const ids = idsOf(await send('a', [request('a'), request(null)]).expect(201));
  expect(idsOf(await send('a', [request('a'), request(null)]).expect(201))).toEqual(ids);
  expect(idsOf(await send('b', [request('a')]).expect(201))).toEqual([ids[0]]);
  await send('b', [request('c')]).expect(409);
  expect(await charged(client)).toBe(2);
});

test('overlapping batches that race through two apis make each request once', async () => {
  const client = await system.project();
  const clients = [client, clientFor(secondApi.url, client.token)];
  const batches = Array.from({ length: 24 }, (_, n) =>
    Array.from({ length: 20 }, (_, i) => (n * 7 + i * (n + 1)) % 61),
  );
  const pairs = await Promise.all(
    batches.map(async (keys, n) => {
      const requests = keys.map((key) => request(`k${key}`));
      return idsOf(await batch(clients[n % 2], requests).expect(201)).map((id, index) => `${keys[index]} ${id}`);
    }),
  );
  const distinct = new Set(batches.flat()).size;
  expect([new Set(pairs.flat()).size, await charged(client)]).toEqual([distinct, distinct]);
});

test('a repeated job gets the first job, even when the catalogue no longer allows it', async () => {
  const client = await jobsProject(system);
  const job = rootJob({ idempotency_key: 'a', request: { body: { n: 1 } }, delay_ms: 60_000 });
  const enqueue = (through) => through.post('/v1/jobs', job).expect(201);
  const [first, second] = await Promise.all([client, clientFor(secondApi.url, client.token)].map(enqueue));
  expect(second.body.data).toEqual(first.body.data);
  await client.post('/v1/jobs', { ...job, request: { body: { n: 2 } } }).expect(409);
  await client.post('/v1/requests', request('a')).expect(409);

  await client.put('/v1/operations', { ...testCatalogue(client.receiver.url), triggers: {} }).expect(200);
  expect((await enqueue(client)).body.data).toEqual(first.body.data);
  await client.post('/v1/jobs', { ...job, idempotency_key: 'b' }).expect(403);
  expect(await client.list()).toHaveLength(1);
});
