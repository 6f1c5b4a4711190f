import { randomUUID } from 'node:crypto';
import { arrivedNumbers, jobsProject } from '../support/jobs.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

const upsert = (client, request) => client.post('/v1/requests', request).expect(200);
const texts = (receiver) => receiver.arrivals.map(({ text }) => text);
const isBlocked = async (id) =>
  (await system.sql(`SELECT FROM work WHERE id = $1 AND status = 'blocked'`, [id])).length > 0;
const recordOf = async (id) => {
  const [{ stored }] = await system.sql(
    `SELECT to_jsonb(record) - '{id,created_at,revision,payload,dedupe_key}'::text[]
       || jsonb_build_object('rank', work.priority, 'group', group_key) AS stored
     FROM record JOIN work USING (id) WHERE id = $1`,
    [id],
  );
  return stored;
};

test.concurrent('an upsert stores what a first call would, and keeps the options that it leaves out', async () => {
  const project = await system.project();
  const bare = { url: 'http://127.0.0.1:9/', scheduled_at: new Date(Date.now() + 3_600_000).toISOString() };
  const full = {
    ...bare,
    headers: { a: 'b' },
    body: 1,
    metadata: { a: 1 },
    expires_at: new Date(Date.now() + 7_200_000).toISOString(),
    priority: 3,
    concurrency_key: 'c',
    max_attempts: 2,
    timeout_seconds: 7,
    backoff: { initial_ms: 11, max_ms: 12 },
    callback_url: `${bare.url}done`,
    failure_callback_url: `${bare.url}failed`,
    keep_response: true,
  };
  const id = await project.send({ ...bare, dedupe_key: 'k' });
  const { headers: _h, body: _b, metadata: _m, expires_at: _e, ...options } = full;
  const changed = { keep_response: false, priority: 0, failure_callback_url: `${bare.url}other` };
  for (const [given, same] of [
    [full, full],
    [bare, options],
    [
      { ...bare, ...changed },
      { ...options, ...changed },
    ],
  ]) {
    await upsert(project, { ...given, dedupe_key: 'k' });
    expect(await recordOf(id)).toEqual(await recordOf(await project.send({ ...same, dedupe_key: randomUUID() })));
  }
  for (const [field, value] of Object.entries({ url: `${bare.url}other`, method: 'PUT', queue: 'other' }))
    await project.post('/v1/requests', { ...bare, dedupe_key: 'k', [field]: value }).expect(409, new RegExp(field));
});

test.concurrent('a job takes a new priority and concurrency key, and stays in its chain', async () => {
  const project = await jobsProject(system);
  const first = await project.enqueue({ dedupe_key: 'k', delay_ms: 3_600_000 });
  const fields = { dedupe_key: 'k', priority: 4, concurrency_key: 'c', request: { body: { n: 2 } } };
  const { id, authority, original_request_id } = first;
  expect(await project.enqueue(fields, 200)).toMatchObject({ ...fields, id, authority, original_request_id });
  await project.reaches(first, 'succeeded');
  expect(arrivedNumbers(project.receiver)).toEqual([2]);
});

test.concurrent('a request that waits for one concurrency key goes at once under another', async () => {
  const [project, held] = [await system.project(), latch()];
  const receiver = await system.receiver(({ index }) => (index === 0 ? held.then(() => 200) : 200));
  const { url } = receiver;
  await project.send({ url, concurrency_key: 'a' });
  await receiver.received();
  const id = await project.send({ url, concurrency_key: 'a', dedupe_key: 'k' });
  await until(() => isBlocked(id));
  await upsert(project, { url, concurrency_key: 'b', dedupe_key: 'k' });
  await project.reaches(id, 'succeeded').finally(held.open);
});

test.concurrent('an ordered group goes on when an upsert takes its retrying head away', async () => {
  const project = await system.project();
  await project.put('/v1/queues/q', { ordered: true }).expect(200);
  const { url } = await system.receiver(({ index }) => (index === 0 ? 500 : 200));
  const head = { url, queue: 'q', dedupe_key: 'k', backoff: { initial_ms: 3_600_000 } };
  await project.reaches(await project.send(head), 'scheduled');
  const next = await project.send({ url, queue: 'q' });
  await until(() => isBlocked(next));
  await upsert(project, { ...head, concurrency_key: 'other', delay: '1h' });
  await project.reaches(next, 'succeeded');
});

test.concurrent('a running attempt holds its old concurrency key, and the next waits for the new one', async () => {
  const project = await system.project();
  const held = { old: latch(), b: latch() };
  const receiver = await system.receiver(async ({ text }) => (await held[text], 200));
  const request = (raw_body, concurrency_key, dedupe_key?) => ({
    url: receiver.url,
    raw_body,
    concurrency_key,
    dedupe_key,
  });
  const id = await project.send(request('old', 'a', 'k'));
  await receiver.received();
  await project.send(request('b', 'b'));
  await receiver.received(2);
  await upsert(project, request('new', 'b', 'k'));
  const behind = await project.send(request('a', 'a'));
  await until(() => isBlocked(behind));
  held.old.open();
  await project.reaches(behind, 'succeeded');
  await until(() => isBlocked(id));
  held.b.open();
  await project.reaches(id, 'succeeded');
  expect(texts(receiver)).toEqual(['old', 'b', 'a', 'new']);
});

test.concurrent.each(['waiting, then cancelled', 'running, then cancelled', 'running, then expired'])(
  'a callback tells nothing of the payload that its upsert replaced: %s',
  async (story) => {
    const [project, held, callbacks] = [await system.project(), latch(), await system.receiver()];
    const sender = await system.key(project, ['send']);
    const receiver = await system.receiver(() => held.then(() => ({ status: 503, body: 'private' })));
    const request = { url: receiver.url, dedupe_key: 'k', keep_response: true, backoff: { initial_ms: 3_600_000 } };
    const id = await project.send({ ...request, metadata: { private: 1 }, callback_url: `${callbacks.url}/old` });
    await receiver.received();
    if (story.startsWith('waiting')) await (held.open(), project.reaches(id, 'scheduled'));
    const isCancelled = story.endsWith('cancelled');
    const timing = isCancelled ? { delay: '1h' } : { expires_at: new Date().toISOString() };
    await upsert(sender, { ...request, ...timing, metadata: { own: 1 }, callback_url: `${callbacks.url}/new` });
    if (isCancelled) await project.post(`/v1/requests/${id}/cancel`);
    held.open();
    const [{ url, text }] = await callbacks.received();
    expect(url).toBe('/new');
    const { metadata, last_attempt, response, response_status } = JSON.parse(text);
    expect([metadata, last_attempt, response, response_status]).toEqual([{ own: 1 }, null, null, null]);
  },
);

test.concurrent("a key that only sends does not inherit the kept response of an endpoint's request", async () => {
  const [project, callbacks] = [await system.project(), await system.receiver()];
  const { url } = await system.receiver(() => ({ status: 200, body: 'private' }));
  await project.post('/v1/endpoints', { url, key: 'crm' }).expect(201);
  const request = { endpoint: 'crm', dedupe_key: 'k' };
  await project.send({ ...request, keep_response: true, delay: '1h' });
  await upsert(await system.key(project, ['send']), { ...request, callback_url: callbacks.url });
  const [{ text }] = await callbacks.received();
  expect(JSON.parse(text)).toMatchObject({ status: 'succeeded' });
  expect(text).not.toContain(btoa('private'));
});

test.concurrent('the last of a batch under one dedupe key wins, as across calls', async () => {
  const [project, receiver] = [await system.project({ monthly_requests: 2 }), await system.receiver()];
  const item = (dedupe_key, raw_body, more?) => ({ url: receiver.url, dedupe_key, raw_body, ...more });
  const batch = (...requests) => project.post('/v1/requests/batch', { requests });
  const live = await project.send(item('live', 'l0', { delay: '1h' }));
  await batch(item('new', 'n0'), item('new', 'n0', { method: 'PUT' })).expect(409, /another method/);
  const requests = [item('new', 'n1', { delay: '1h' }), item('live', 'l1'), item('new', 'n2'), item('live', 'l2')];
  const { items } = (await batch(...requests).expect(201)).body.data;
  const fresh = items[0].id;
  expect(items.map(({ id }) => id)).toEqual([fresh, live, fresh, live]);
  expect(items.map(({ deduped }) => deduped)).toEqual([false, true, true, true]);
  for (const id of [fresh, live]) await project.reaches(id, 'succeeded');
  expect(texts(receiver).sort()).toEqual(['l2', 'n2']);
});
