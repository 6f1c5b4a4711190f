import { migrate } from '@sendwell/store/db/migrate';
import { Webhook } from 'standardwebhooks';
import { clientFor } from '../support/client.ts';
import { runSql } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { expectSameAnswers, restoreRelease } from '../support/releases.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let receiver, held, old, ids, system;

beforeAll(async () => {
  // Destinations are listed by origin, so the two keep the order that their ports had.
  [held, receiver] = [await startReceiver(), await startReceiver()].sort((a, b) => (a.url < b.url ? -1 : 1));
  old = await restoreRelease('0.1.0', { receiver: receiver.port, held: held.port });
  ({ ids } = old);
});
afterAll(() => Promise.all([system?.close(), receiver.close(), held.close()]));

// The tests are the steps of one upgrade, and run in order.

const CONTENTS = `
  SELECT relname, relkind, CASE WHEN relkind = 'r' THEN query_to_xml(format('TABLE %I', relname), true, false, '')::text END AS rows
  FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname`;

test('an upgrade that fails at its last step leaves the old database whole', async () => {
  await runSql(old.url, 'CREATE TABLE lane_pause ()');
  const before = await runSql(old.url, CONTENTS);
  const lines = [];
  await expect(migrate(old.url, { onProgress: (line) => lines.push(line) })).rejects.toThrow('was rolled back');
  expect(lines.join('\n')).toMatch(/Step 1 of 5: copying \d\d deliveries[^]*Step 5 of 5/);
  expect(await runSql(old.url, CONTENTS)).toEqual(before);
  await runSql(old.url, 'DROP TABLE lane_pause');
});

test('the upgraded database gives every answer that the old version gave', async () => {
  system = await startSystem({ deliverers: 0, env: { ...old.settings, DATABASE_URL: old.url } });
  await expectSameAnswers(system, old);
});

test('keys, plans and what guards against repeats still hold', async () => {
  const usage = await clientFor(system.url, old.secondKey).get('/v1/usage').expect(200);
  expect(usage.body.data.plan.monthly_requests).toBe(5);
  const repeat = await system.post('/v1/requests', old.original.repeatable).set('Idempotency-Key', 'once').expect(201);
  expect(old.rewrite(repeat.body.data.id)).toBe(ids.idempotent);
  const refresh = { url: `${receiver.url}/future`, delay: '3000d', dedupe_key: 'live' };
  expect((await system.post('/v1/requests', refresh).expect(200)).body.data.id).toBe(ids.future);
  const message = await system.post(`/v2/publish/${receiver.url}/message`, {}).set('Upstash-Deduplication-Id', 'once');
  expect(message.body).toMatchObject({ messageId: ids.message, deduplicated: true });
});

const arrived = (prefix = '') =>
  receiver.arrivals.map(({ url }) => url.slice(1)).filter((name) => name.startsWith(prefix));
const arrivalAt = (name) => receiver.arrivals.find(({ url }) => url === `/${name}`);

test('waiting work is delivered in order, as it was given, and within its limits', async () => {
  await system.addDeliverer();
  for (const name of ['overdue', 'latin', 'single-3', 'keyed-3', 'held']) await system.reaches(ids[name], 'succeeded');
  await system.reaches(ids.cancelling, 'cancelled');
  await until(() => arrivalAt('waiting-message') && arrivalAt('jobs/work'));

  expect(arrived('single')).toEqual(['single-1', 'single-2', 'single-3']);
  expect(arrived('keyed')).toEqual(['keyed-1', 'keyed-2', 'keyed-3']);
  const others = arrived().filter((name) => !/^(single|keyed)/.test(name));
  expect(others.sort()).toEqual(['jobs/work', 'latin', 'overdue', 'waiting-message']);
  expect(arrivalAt('latin')).toMatchObject({
    method: 'PUT',
    headers: { 'x-name': 'Zoë' },
    body: Buffer.from([0, 255, 128]),
  });
  expect(arrivalAt('waiting-message')).toMatchObject({ text: '{"n":1}', headers: { 'x-token': 'abc' } });
  const { text, headers } = arrivalAt('keyed-1');
  expect(new Webhook(old.responses['/v1/signing-secrets'].current).verify(text, headers)).toEqual({ answer: 'never' });
});

test('an ordered queue goes on behind its retry, and the rest can be set going', async () => {
  await system.patch(`/v1/requests/${ids['ordered-1']}`, { delay: 0 }).expect(200);
  await system.reaches(ids['ordered-3'], 'succeeded');
  expect(arrived('ordered')).toEqual(['ordered-1', 'ordered-2', 'ordered-3']);
  expect((await system.detail(ids['ordered-1'])).attempts).toHaveLength(2);

  expect(arrived('rated')).toEqual([]);
  await system.put('/v1/queues/rated', { rate: { limit: 3, period_seconds: 3600 } }).expect(200);
  await system.post('/v1/queues/paused/resume').expect(200);
  await system.post(`/v1/requests/${ids.exhausted}/replay`).expect(201);
  await system.post(`/v1/jobs/${ids['dead-job']}/retry`).expect(200);
  await until(() => ['rated-3', 'paused', 'exhausted'].every(arrivalAt) && arrived('jobs/').length === 2);
  expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
});
