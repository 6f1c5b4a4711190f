import { destinationPage, queueObject, queuePage } from '@sendwell/core/queues/schemas';
import { dataOf, expectNoErrors, sendMany, upTo } from '../support/flow.ts';
import { startSystem } from '../support/system.ts';

// With no deliverer, work stays as it was accepted and nothing is contacted.
const url = 'http://127.0.0.1:1/hook';
let system;
let project;
beforeAll(async () => (system = await startSystem({ deliverers: 0 })));
beforeEach(async () => (project = await system.project()));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

async function allPages(path, limit) {
  const items = [];
  for (let cursor = ''; cursor !== null;) {
    const page = await dataOf(project.get(`${path}?limit=${limit}${cursor && `&cursor=${cursor}`}`));
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

const setStatus = (ids, status) =>
  system.sql(
    `UPDATE work SET status = $2::delivery_status, group_key = '', claim_token = CASE WHEN $2::delivery_status = 'delivering' THEN 1 END WHERE id = ANY ($1)`,
    [ids, status],
  );

test('PUT keeps what is omitted, and null clears', async () => {
  const put = (body) => dataOf(project.put('/v1/queues/mail', body));
  const rate = { limit: 10, period_seconds: 0.5 };
  const created = queueObject.parse(await put({ parallelism: 3, rate, ordered: true }));
  expect(created).toMatchObject({ name: 'mail', parallelism: 3, rate, ordered: true, paused: false });
  await project.post('/v1/queues/mail/pause').expect(200);
  expect(await put({ parallelism: 5 })).toMatchObject({ parallelism: 5, rate, ordered: true, paused: true });
  expect(await put({})).toMatchObject({ parallelism: 5, rate, created_at: created.created_at });
  expect(await put({ rate: null, ordered: null })).toMatchObject({ parallelism: 5, rate: null, ordered: false });
  expect(await dataOf(project.post('/v1/queues/mail/resume'))).toMatchObject({ parallelism: 5, paused: false });
});

test.each([
  [{ parallelism: 0 }, 'parallelism'],
  [{ parallelism: 1e12 }, 'parallelism'],
  [{ rate: { limit: 5 } }, 'rate.period_seconds'],
  [{ rate: { limit: 1.5, period_seconds: 1 } }, 'rate.limit'],
  [{ rate: { limit: 5, period_seconds: 0 } }, 'rate.period_seconds'],
  [{ ordered: 'yes' }, 'ordered'],
  [{ concurrency: 2 }, 'concurrency'],
])('PUT refuses %j', async (body, field) => {
  const { error } = (await project.put('/v1/queues/mail', body).expect(422)).body;
  expect(Object.keys(error.details)).toEqual([field]);
});

test('a queue shows its counts and its oldest due request, with or without settings', async () => {
  const ids = await sendMany(project, 6, () => ({ url, queue: 'mail' }));
  await sendMany(project, 2, () => ({ url, queue: 'mail', delay: '1h' }));
  await project.send({ url, queue: 'other' });
  await setStatus(ids.slice(0, 1), 'delivering');
  await setStatus(ids.slice(1, 3), 'blocked');
  await system.sql(`UPDATE work SET due_at = now() - interval '1 hour', priority = -5 WHERE id = $1`, [ids[1]]);
  const queue = queueObject.parse(await dataOf(project.get('/v1/queues/mail')));
  expect(queue).toMatchObject({ counts: { scheduled: 2, queued: 5, delivering: 1 }, counts_capped: false });
  expect(queue.created_at).toBeNull();
  expect(queue.oldest_due_age_seconds).toBeGreaterThanOrEqual(3599);
});

test('long backlogs are counted exactly', async () => {
  await sendMany(project, 700, (n) => ({ url, queue: 'mail', delay: n < 300 ? '1h' : undefined }));
  const counts = { scheduled: 300, queued: 400, delivering: 0 };
  expect((await dataOf(project.get('/v1/queues'))).items).toMatchObject([{ counts, counts_capped: false }]);
  expect((await dataOf(project.get('/v1/destinations'))).items).toMatchObject([{ counts, counts_capped: false }]);
});

test('a backlog that is too long to count says so, and a short one beside it stays exact', async () => {
  const id = await project.send({ url, queue: 'short' });
  await system.sql(
    `INSERT INTO work SELECT copy.* FROM work, generate_series(1, 125000) AS n,
       jsonb_populate_record(work, jsonb_build_object('id', work.id || n, 'queue', 'long')) AS copy WHERE work.id = $1`,
    [id],
  );
  const [long, short] = (await dataOf(project.get('/v1/queues'))).items;
  expect(long).toMatchObject({ name: 'long', counts_capped: true });
  expect(long.counts.queued).toBeGreaterThanOrEqual(100_000);
  expect(long.counts.queued).toBeLessThan(125_000);
  expect(short).toMatchObject({ counts: { queued: 1 }, counts_capped: false });
});

test('the list has queues with settings, newest first, then those with work, and none of the engine', async () => {
  for (const name of ['b', 'ü 1', 'a']) await project.put(`/v1/queues/${encodeURIComponent(name)}`, {}).expect(200);
  const names = ['a', 'sendwell', 'sendwell0', 'z', 'x', 'y', 'running'];
  const ids = await sendMany(project, names.length, (n) => ({ url, queue: names[n], delay: n % 2 ? '1h' : null }));
  await setStatus(ids.slice(6), 'delivering');
  await system.sql(`UPDATE work SET queue = 'sendwell/' || queue WHERE id = ANY ($1)`, [ids.slice(4, 6)]);
  await system.sql(`INSERT INTO queue (project_id, name) VALUES ($1, 'sendwell/x')`, [project.id]);

  queuePage.parse(await dataOf(project.get('/v1/queues')));
  for (const limit of [1, 2, 3, 50]) {
    const listed = (await allPages('/v1/queues', limit)).map((queue) => queue.name);
    expect(listed).toEqual(['a', 'ü 1', 'b', 'running', 'sendwell', 'sendwell0', 'z']);
  }
  await project.get('/v1/queues/sendwell%2Fx').expect(404);
  await project.delete('/v1/queues/sendwell%2Fx').expect(404);
  await project.post('/v1/queues/sendwell%2Fx/resume').expect(404);
  await project.post('/v1/queues/sendwell%2Fx/pause').expect(422);
  await project.put('/v1/queues/sendwell%2Fx', {}).expect(422);
  await project.get('/v1/queues?cursor=nonsense').expect(422);
});

test('only a queue with no unfinished work can be deleted, and only by its project', async () => {
  await project.put('/v1/queues/mail', { parallelism: 1 }).expect(200);
  const other = await system.project();
  await other.get('/v1/queues/mail').expect(404);
  await other.delete('/v1/queues/mail').expect(404);
  expect((await dataOf(other.get('/v1/queues'))).items).toEqual([]);

  const id = await project.send({ url, queue: 'mail', delay: '1h' });
  await project.delete('/v1/queues/mail').expect(409);
  await project.post(`/v1/requests/${id}/cancel`).expect(200);
  await project.delete('/v1/queues/mail').expect(200);
  await project.get('/v1/queues/mail').expect(404);
  await project.delete('/v1/queues/mail').expect(404);
  await project.get('/v1/queues/default').expect(200);
});

test('destinations are paged by origin, each with its backlog over all queues', async () => {
  const origins = upTo(7).map((n) => `http://127.0.0.${1 + (n % 2)}:${n + 1}`);
  const ids = await sendMany(project, 21, (n) => ({ url: `${origins[n % 7]}/`, queue: `q${n % 3}` }));
  await project.send({ url: origins[0], delay: '1h' });
  await setStatus([ids[0]], 'delivering');
  await setStatus([ids[1], ids[8], ids[15]], 'blocked');

  destinationPage.parse(await dataOf(project.get('/v1/destinations')));
  const countsOf = (origin) =>
    origin === origins[0] ? { scheduled: 1, queued: 2, delivering: 1 } : { scheduled: 0, queued: 3, delivering: 0 };
  const expected = origins.toSorted().map((origin) => ({ origin, health: 'untried', counts: countsOf(origin) }));
  for (const limit of [1, 3, 50]) expect(await allPages('/v1/destinations', limit)).toMatchObject(expected);
  expect((await dataOf((await system.project()).get('/v1/destinations'))).items).toEqual([]);
});
