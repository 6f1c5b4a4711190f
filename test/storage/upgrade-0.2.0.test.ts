import { serveWorkflow } from '../fixtures/0.2.0/workflow.ts';
import { clientFor } from '../support/client.ts';
import { dataOf, isSignedWith } from '../support/endpoints.ts';
import { tablesHolding } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { expectSameAnswers, restoreRelease } from '../support/releases.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const EXCERPT = 'from the receiver';

let receiver, old, ids, system;

beforeAll(async () => {
  receiver = await startReceiver();
  old = await restoreRelease('0.2.0', { receiver: receiver.port });
  ({ ids } = old);
});
afterAll(() => Promise.all([system?.close(), receiver.close()]));

const arrivalsAt = (path, count) =>
  until(() => {
    const found = receiver.arrivals.filter(({ url }) => url === path);
    return found.length >= count && found;
  });

// The tests are the steps of one upgrade, and run in order.

test('the upgraded database gives every answer that the old version gave, and its excerpts are encrypted', async () => {
  expect(await tablesHolding(old.url, EXCERPT)).not.toEqual([]);
  system = await startSystem({ deliverers: 0, env: { ...old.settings, DATABASE_URL: old.url } });
  expect(await tablesHolding(old.url, EXCERPT)).toEqual([]);
  await expectSameAnswers(system, old);
  const kept = await dataOf(system.get(`/v1/requests/${ids.kept}/response`));
  expect(atob(kept.body_base64)).toContain(EXCERPT);
  const payload = await dataOf(clientFor(system.url, old.supportKey).get(`/v1/events/${ids.delivered}/payload`));
  expect(JSON.parse(atob(payload.body_base64)).data).toEqual({ n: 1 });
});

test('waiting work goes on, in order and as it was given', async () => {
  await system.addDeliverer();
  await system.reaches(ids['keyed-2'], 'succeeded');
  expect(receiver.arrivals.map(({ url }) => url).filter((url) => url.includes('keyed'))).toEqual([
    '/keyed-1',
    '/keyed-2',
  ]);

  await system.post('/v1/endpoints/acme/resume').expect(200);
  const events = await arrivalsAt('/acme-moved', 2);
  expect(events.map(({ text, headers }) => [JSON.parse(text).data.n, headers['x-key']])).toEqual([
    [2, 'of acme'],
    [3, 'of acme'],
  ]);
  expect(isSignedWith(old.responses['/v1/endpoints/acme/secret'].current, events[0])).toBe(true);

  await system.post(`/v1/schedules/${ids.schedule}/trigger`).expect(201);
  expect((await arrivalsAt('/acme-moved/digest', 1))[0].headers).toMatchObject({
    'x-run': 'daily',
    'x-key': 'of acme',
  });
  const refresh = { url: `${receiver.url}/future`, dedupe_key: 'live' };
  expect((await system.post('/v1/requests', refresh).expect(200)).body.data.id).toBe(ids.future);
  await system.reaches(ids.future, 'succeeded');
});

test('a callback tells of an attempt from before the upgrade, and failures can be replayed', async () => {
  await system.post(`/v1/requests/${ids['retrying-request']}/cancel`).expect(200);
  expect(JSON.parse((await arrivalsAt('/callback', 1))[0].text).last_attempt.response_excerpt).toContain(EXCERPT);
  await system.post('/v1/endpoints/gone/resume').expect(200);
  expect(await dataOf(system.post('/v1/requests/replay', { all: true }))).toMatchObject({ count: 3 });
  await Promise.all(['/exhausted', '/redirected', '/gone'].map((path) => arrivalsAt(path, 1)));
});

test('a workflow run that was waiting goes on to its end', async () => {
  serveWorkflow(receiver, system.url, system.token);
  await system.post('/v2/notify/go', '"new"').expect(201);
  const ended = await until(async () => (await system.get('/v2/workflows/logs?state=RUN_SUCCESS')).body.runs[0]);
  expect(JSON.parse(ended.workflowRunResponse)).toEqual(['old', 'new']);
  expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
});
