import { randomBytes } from 'node:crypto';
import { sealedKeyId } from '@sendwell/core/keyring';
import { loadSettings } from '@sendwell/core/settings';
import { reseal } from '@sendwell/store/encryption/reseal';
import { openStore } from '@sendwell/store/open';
import { Webhook } from 'standardwebhooks';
import { clientFor } from '../support/client.ts';
import { dataOf } from '../support/endpoints.ts';
import { tablesHolding } from '../support/postgres.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const [OLD, NEW, OTHER] = Array.from({ length: 3 }, () => randomBytes(32).toString('base64'));
const keys = (...list) => ({ SENDWELL_ENCRYPTION_KEY: list.join(',') });

let system;
beforeEach(async () => (system = await startSystem({ deliverers: 0, env: keys(OLD) })));
afterEach(() => system.close());

async function withStore(list, work) {
  const store = await openStore(loadSettings({ ...system.env, ...keys(...list) }));
  return Promise.resolve(work(store)).finally(store.close);
}

/** A closed connection takes a moment to end on the server, and until then its key counts as busy. */
const onlyKeyAnnounced = () =>
  until(async () => {
    const held = await system.sql(
      `SELECT DISTINCT classid, objid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
    );
    return held.length === 1;
  });

const resealWith = (...list) => withStore(list, (store) => onlyKeyAnnounced().then(() => reseal(store)));

async function restartApi(...list) {
  await system.api.close();
  system.api = await system.addApi(keys(...list));
  return clientFor(system.api.url, system.token);
}

test('a process with none of the keys in use refuses to start, says why, and spends nothing', async () => {
  const receiver = await system.receiver();
  const id = await system.send({ url: receiver.url, max_attempts: 1 });
  const why = /^SENDWELL_ENCRYPTION_KEY holds none of the keys that this database is encrypted with/;
  await expect(system.addDeliverer(keys(OTHER))).rejects.toThrow(why);
  await expect(system.addApi(keys(OTHER, NEW))).rejects.toThrow(why);
  expect(await system.detail(id)).toMatchObject({ status: 'queued', attempts: [] });
  await system.addDeliverer();
  await system.reaches(id, 'succeeded');
});

test('a request under a key that the deliverer lacks waits and spends no attempt', async () => {
  const receiver = await system.receiver();
  const ahead = clientFor((await system.addApi(keys(NEW, OLD))).url, system.token);
  const id = await ahead.send({ url: receiver.url, body: 'new', max_attempts: 1 });
  const behind = await system.addDeliverer();
  expect((await ahead.reaches(id, 'scheduled')).attempts).toEqual([]);
  expect(system.logs).toContainEqual(
    expect.objectContaining({ id, error: { message: expect.stringMatching(/lacks the key/) } }),
  );
  await system.reaches(await system.send({ url: receiver.url, body: 'old' }), 'succeeded');

  await behind.close();
  await system.addDeliverer(keys(OLD, NEW));
  await ahead.patch(`/v1/requests/${id}`, { delay: 0 });
  expect((await ahead.reaches(id, 'succeeded')).attempts).toHaveLength(1);
  expect(receiver.arrivals.map((arrival) => arrival.text)).toEqual(['"old"', '"new"']);
});

test('after a reseal everything opens under the new key alone, and the old key is refused', async () => {
  const receiver = await system.receiver();
  const bodies = Array.from({ length: 600 }, (_, n) => (n % 100 === 0 ? String(n).padEnd(1_000_000) : String(n)));
  const batch = { requests: bodies.map((raw_body) => ({ url: receiver.url, raw_body })) };
  const create = (client) => client.post('/v1/requests/batch', batch).set('Idempotency-Key', 'once').expect(201);
  const first = await create(system);
  const secret = (await system.get('/v1/signing-secrets')).body.data.current;

  await restartApi(NEW, OLD);
  expect(await resealWith(NEW, OLD)).toEqual({ resealed: 602, retired: [expect.stringMatching(/^[0-9a-f]{8}$/)] });
  expect(await resealWith(NEW)).toEqual({ resealed: 0, retired: [] });
  await expect(system.addDeliverer(keys(OLD))).rejects.toThrow('holds none of the keys');

  expect((await create(await restartApi(NEW))).body.data).toEqual(first.body.data);
  await system.addDeliverer(keys(NEW));
  const arrivals = await receiver.received(600);
  expect(arrivals.map((arrival) => arrival.text).sort()).toEqual(bodies.sort());
  const { text, headers } = arrivals.find((arrival) => arrival.text === '7');
  expect(new Webhook(secret).verify(text, headers)).toBe(7);
});

test('endpoints, events and kept responses open under the new key alone after a reseal', async () => {
  const receiver = await system.receiver(() => ({ status: 200, body: 'thanks' }));
  const input = {
    url: receiver.url,
    event_types: ['*'],
    headers: { Authorization: 'Bearer kept' },
    keep_response: true,
  };
  const publish = (data) => dataOf(system.post('/v1/events', { type: 'thing.done', data }));
  const endpoint = await dataOf(system.post('/v1/endpoints', input));
  // A deleted endpoint has empty credentials, which are under no key.
  await system.delete(`/v1/endpoints/${(await dataOf(system.post('/v1/endpoints', input))).id}`).expect(200);
  const deliverer = await system.addDeliverer();
  const [sent] = (await dataOf(system.get(`/v1/events/${(await publish('sent')).id}`))).requests;
  await system.reaches(sent.id, 'succeeded');
  await deliverer.close();
  await publish('waiting');

  await restartApi(NEW, OLD);
  // The project's secrets, one endpoint, two events and one response. The requests of events hold no payload.
  expect(await resealWith(NEW, OLD)).toMatchObject({ resealed: 5 });

  const client = await restartApi(NEW);
  expect((await dataOf(client.get(`/v1/endpoints/${endpoint.id}/secret`))).current).toBe(endpoint.secret);
  expect((await dataOf(client.get(`/v1/requests/${sent.id}/response`))).body_base64).toBe(btoa('thanks'));
  await client.post(`/v1/requests/${sent.id}/replay`).expect(201);
  await system.addDeliverer(keys(NEW));
  const seen = (await receiver.received(3)).map(({ text, headers }) => [
    new Webhook(endpoint.secret).verify(text, headers).data,
    headers.authorization,
  ]);
  expect(seen.sort()).toEqual(['sent', 'sent', 'waiting'].map((data) => [data, 'Bearer kept']));
});

test('a payload that is replaced while reseal holds its old bytes stays replaced', async () => {
  const receiver = await system.receiver();
  const request = { url: receiver.url, dedupe_key: 'k' };
  await system.send({ ...request, body: 'before' });
  const client = await restartApi(NEW, OLD);
  let raced = false;
  await withStore([NEW, OLD], async ({ db, keyring }) => {
    async function query(text, values) {
      if (/^\s*UPDATE record/.test(text))
        raced = await client.post('/v1/requests', { ...request, body: 'after' }).expect(200);
      return db.query(text, values);
    }
    await onlyKeyAnnounced();
    await reseal({ keyring, db: { query, transaction: (work) => db.transaction(work) } });
  });
  expect(raced).toBeTruthy();
  await system.addDeliverer(keys(NEW));
  expect((await receiver.received())[0].text).toBe('"after"');
});

test('reseal finds a table that is added later, and refuses one that it cannot walk', async () => {
  await system.api.close();
  await system.sql('CREATE TABLE later (project_id text, at timestamptz, "Key" bytea, PRIMARY KEY (project_id, at))');
  const sealed = await withStore([OLD], (store) => store.keyring.sealText('secret', 'prj'));
  await system.sql(
    `INSERT INTO later SELECT 'prj', now() + n * interval '1 microsecond', $1 FROM generate_series(1, 501) AS n`,
    [sealed],
  );
  await system.sql('CREATE TABLE ownerless (id text PRIMARY KEY, secret bytea)');
  await expect(resealWith(NEW, OLD)).rejects.toThrow('Cannot reseal ownerless');

  await system.sql('DROP TABLE ownerless');
  await resealWith(NEW, OLD);
  const rows = await system.sql('SELECT "Key" FROM later');
  const opened = await withStore([NEW], ({ keyring }) => rows.map((row) => keyring.openText(row.Key, 'prj')));
  expect(opened).toEqual(Array(501).fill('secret'));
});

test('no key is retired while a process encrypts under it, or while data under it cannot be opened', async () => {
  await expect(withStore([NEW, OLD], reseal)).rejects.toThrow('A running process still encrypts under the key');
  await system.api.close();
  const [{ secrets }] = await system.sql('SELECT secrets FROM project');
  await expect(resealWith(NEW)).rejects.toThrow(
    new RegExp(`Cannot open project.secrets of prj_.*lacks the key with id ${sealedKeyId(secrets)}`),
  );
  expect(await system.sql('SELECT id FROM encryption_key')).toHaveLength(2);
});

test("a receiver's answer is in no table as plain text, and opens under the new key after a reseal", async () => {
  const answer = { status: 308, headers: { Location: '/to/ada@example.com' }, body: 'No such user: ada@example.com' };
  const receiver = await system.receiver(({ url }) => (url === '/callback' ? 200 : answer));
  const deliverer = await system.addDeliverer();
  const id = await system.send({ url: receiver.url, callback_url: `${receiver.url}/callback` });
  const { messageId } = (await system.post(`/v2/publish/${receiver.url}`, 'x').set('Upstash-Retries', '0')).body;
  await system.reaches(id, 'failed');
  await until(async () => (await system.sql('SELECT FROM work')).length === 0);
  await deliverer.close();
  expect(await tablesHolding(system.env.DATABASE_URL, 'ada@example.com')).toEqual([]);
  expect(await tablesHolding(system.env.DATABASE_URL, '/callback')).not.toEqual([]);

  await restartApi(NEW, OLD);
  await resealWith(NEW, OLD);
  const client = await restartApi(NEW);
  const shown = { response_excerpt: answer.body, location: `${receiver.url}/to/ada@example.com` };
  expect((await client.detail(id)).attempts).toMatchObject([shown]);
  expect((await client.get(`/v2/dlq/${messageId}`)).body.responseBody).toBe(answer.body);
  expect(JSON.parse(receiver.arrivals.find(({ url }) => url === '/callback').text).last_attempt).toMatchObject(shown);
});
