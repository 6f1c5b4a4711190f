import { freePort } from '@sendwell/cli/local/free-port';
import { Outbox } from '@sendwell/sdk/index';
import pg from 'pg';
import { outboxProject } from '../support/outbox.ts';
import { createDatabase, startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, pool;
beforeAll(async () => {
  system = await startSystem();
  pool = new pg.Pool({ connectionString: await createDatabase() });
});
afterAll(() => Promise.all([system.close(), pool.end()]));

const request = (name, fields) => ({ url: `http://127.0.0.1:9/${name}`, delay: '1h', ...fields });
const names = (count) => Array.from({ length: count }, (_, n) => String(n));
const newShop = (plan) => outboxProject(system, pool, plan);
const failed = (shop, code) => () => until(() => shop.logs.some(({ error }) => error?.code === code));
const passDay = (shop) => shop.sql(`UPDATE outbox SET first_sent_at = first_sent_at - interval '1 day'`);
const loseResponse = (...call) => fetch(...call).then(() => Promise.reject(new Error('reset')));

test.concurrent('a body arrives with its digits, its order and its characters', async () => {
  const [shop, receiver] = await Promise.all([newShop(), system.receiver()]);
  await shop.add([{ url: `${receiver.url}/sdk`, body: { z: 9007199254740993n, a: 'Zoë\0\'"\\' } }]);
  await shop.sql('INSERT INTO outbox (payload) VALUES ($1)', [
    `\r\n{"url": "${receiver.url}/sql", "body": {"b": 1.10, "2": "\\u00e9"}}\n`,
  ]);
  await shop.relayUntil(() => receiver.received(2));
  expect(Object.fromEntries(receiver.arrivals.map(({ url, text }) => [url, text]))).toEqual({
    '/sdk': String.raw`{"z":9007199254740993,"a":"Zoë\u0000'\"\\"}`,
    '/sql': '{"b":1.10,"2":"\\u00e9"}',
  });
});

test.concurrent('a row that commits after later rows were sent is not missed', async () => {
  const shop = await newShop();
  const slow = await pool.connect();
  await slow.query('BEGIN');
  await new Outbox(slow, shop).requests.create(request('slow'));
  await shop.add([request('quick')]);
  await shop.relayUntil(async () => {
    await shop.drained();
    await slow.query('COMMIT').finally(() => slow.release());
    await shop.drained();
  });
  expect(await shop.accepted()).toEqual(['quick', 'slow']);
});

test.concurrent('a refused row is kept with its reason, blocks no other, and can be fixed', async () => {
  const shop = await newShop();
  await shop.add([
    request('a', { dedupe_key: 'twice', idempotency_key: 'mine' }),
    request('misspelt', { dealy: 5, 'nul\0': 1, headers: { Authorization: 'partner-secret' } }),
    request('b'),
    request('a', { dedupe_key: 'twice' }),
    request('other', { dedupe_key: 'twice' }),
    request('other', { idempotency_key: 'mine' }),
    request('large', { raw_body: 'x'.repeat(2 ** 20 + 1) }),
  ]);
  await shop.sql(`INSERT INTO outbox (kind, payload) VALUES ('request', '{partner-secret'), ('request', '[]'),
    ('letter', '{}'), ('request', repeat(' ', 17000000))`);
  await shop.add([request('c')]);
  await shop.relayUntil(shop.drained);

  expect(await shop.accepted()).toEqual(['a', 'b', 'c']);
  expect((await shop.sql('SELECT refusal FROM outbox ORDER BY id')).map(({ refusal }) => refusal)).toEqual(
    [
      /^validation_error: dealy: Unknown field/,
      /^conflict: This dedupe_key is held/,
      /^conflict: idempotency_key: This key was used with other content/,
      /^validation_error: raw_body: At most 1 MiB/,
      /^unreadable: .*Not valid JSON/,
      /^unreadable: The payload must be a JSON object/,
      /^unreadable: The kind must be request/,
      /^payload_too_large/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect([shop.logs.length, JSON.stringify(shop.logs)]).toEqual([8, expect.not.stringContaining('partner')]);

  await passDay(shop);
  await shop.sql('UPDATE outbox SET payload = $1, refused_at = NULL WHERE id = 2', [request('fixed')]);
  await shop.relayUntil(shop.drained);
  expect(await shop.accepted()).toEqual(['a', 'b', 'c', 'fixed']);
});

test.concurrent('rows whose response was lost are accepted once', async () => {
  const shop = await newShop();
  await shop.add(names(20).map((name) => request(name)));
  await shop.relayUntil(failed(shop, 'connection_failed'), { fetch: loseResponse });
  expect(await shop.accepted()).toEqual(names(20));
  await shop.add([request(20)]);
  await shop.relayUntil(shop.drained);
  expect([await shop.accepted(), await shop.sql('SELECT FROM outbox')]).toEqual([names(21), []]);
});

test.concurrent('a row whose outcome has been unknown for a day is held for a person to decide', async () => {
  const shop = await newShop();
  await shop.add([request('old')]);
  await shop.relayUntil(failed(shop, 'connection_failed'), { fetch: loseResponse });
  // A later try that surely failed says nothing about the first.
  await shop.relayUntil(failed(shop, 'unauthorized'), { apiKey: 'wrong' });
  await passDay(shop);
  await shop.add([request('new')]);
  await shop.relayUntil(shop.drained);
  expect(await shop.sql('SELECT id, refusal FROM outbox')).toEqual([
    { id: '1', refusal: expect.stringMatching(/^outcome_unknown: It was sent at /) },
  ]);
  expect(await shop.accepted()).toEqual(['old', 'new']);
});

test.concurrent.each([
  ['connection_failed', async () => ({ url: `http://127.0.0.1:${await freePort()}` })],
  ['unauthorized', async () => ({ apiKey: 'wrong' })],
  ['not_found', async () => ({ url: `${system.url}/v1/wrong` })],
])('rows wait out %s for any length of time', async (code, options) => {
  const shop = await newShop();
  await shop.add([request('a'), request('b')]);
  await shop.relayUntil(failed(shop, code), await options());
  await passDay(shop);
  await shop.relayUntil(shop.drained);
  expect(await shop.accepted()).toEqual(['a', 'b']);
});

test.concurrent('at a plan limit, the rows that fit are sent and the rest wait in order', async () => {
  const shop = await newShop({ monthly_requests: 3 });
  await shop.add(names(10).map((name) => request(name)));
  await shop.relayUntil(() => until(async () => (await shop.accepted()).length === 3));
  await passDay(shop);
  await system.admin.patch(`/v1/admin/projects/${shop.id}`, { plan: { monthly_requests: null } }).expect(200);
  await shop.relayUntil(shop.drained);
  expect(await shop.accepted()).toEqual(names(10));
});

test.concurrent('two relays take turns, so rows keep their order and each is sent once', async () => {
  const shop = await newShop();
  let sent = 0;
  const counting = (url, init) => ((sent += JSON.parse(init.body).requests.length), fetch(url, init));
  await shop.add(names(1200).map((name) => request(name)));
  await Promise.all([1, 2].map(() => shop.relayUntil(shop.drained, { fetch: counting })));
  expect([sent, await shop.accepted()]).toEqual([1200, names(1200)]);
});
