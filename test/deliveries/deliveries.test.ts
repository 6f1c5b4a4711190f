import pg from 'pg';
import { listed, publish, untilListed } from '../support/deliveries.ts';
import { dataOf } from '../support/flow.ts';
import { jobsProject } from '../support/jobs.ts';
import { ageOutcomes, markFailed } from '../support/storage.ts';
import { startSystem, withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => void (system = await startSystem()));
afterAll(() => system.close());

test.concurrent(
  'one list pages through every kind, newest first, and keeps the parameters of a job to itself',
  async () => {
    const project = await jobsProject(system, () => 200);
    const { url } = project.receiver;
    const ids = [];
    for (const round of [1, 2]) {
      ids.unshift(await project.send({ url, delay: '1h' }));
      ids.unshift((await project.enqueue({ delay_ms: 3_600_000, request: { query: { round } } })).id);
      ids.unshift(await publish(project, url, { 'Upstash-Delay': '1h', 'Upstash-Label': `round-${round}` }));
    }
    const first = await dataOf(project.get('/v1/deliveries?limit=4'));
    const rest = await listed(project, `cursor=${first.next_cursor}`);
    expect([...first.items, ...rest].map(({ id }) => id)).toEqual(ids);
    expect(await listed(project, 'kind=job')).toMatchObject([{ url }, { url }]);
    expect(await listed(project, `url=${encodeURIComponent(`${url}/api/work?round=1`)}`)).toEqual([]);
    expect(await listed(project, 'label=round-2')).toMatchObject([{ id: ids[0], kind: 'message' }]);
    await project.get('/v1/deliveries?kind=letter').expect(422);
    await (await system.project()).post(`/v1/deliveries/${ids[0]}/cancel`).expect(404);
    expect(await dataOf(project.post(`/v1/deliveries/${ids[0]}/cancel`))).toMatchObject({ status: 'cancelled' });
    expect(await listed(project, 'status=cancelled&completed_after=2020-01-01T00:00:00Z')).toMatchObject([
      { id: ids[0] },
    ]);
    expect(await dataOf(project.post('/v1/deliveries/cancel', { kind: 'message', all: true }))).toMatchObject({
      count: 1,
    });
    expect(await listed(project, 'status=scheduled')).toHaveLength(4);
  },
);

test.concurrent('failed callbacks are sent again once each, even when the plan is used up', async () => {
  const project = await system.project();
  await system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { monthly_requests: 2 } }).expect(200);
  const [target, told] = await Promise.all([system.receiver(), system.receiver(() => 400)]);
  for (const body of [1, 2]) await project.send({ url: target.url, body, callback_url: told.url });
  const [{ id }] = await untilListed(project, 'kind=callback&status=failed', 2);
  told.respond = () => 200;
  await project.post(`/v1/deliveries/${id}/replay`, { url: target.url }).expect(422, /Only a request/);
  await project.post(`/v1/deliveries/${id}/replay`).expect(201);
  const marks = (await listed(project, 'kind=callback')).map(({ replayed }) => replayed);
  expect(marks).toEqual([false, true, false]);
  expect(await dataOf(project.get(`/v1/deliveries/${id}`))).toMatchObject({ replayed: true });
  const result = await dataOf(project.post('/v1/deliveries/replay', { kind: 'callback', all: true }));
  expect(result).toMatchObject({ count: 1, skipped: 1 });
  await untilListed(project, 'kind=callback&status=succeeded', 2);
  const bodies = told.arrivals.map(({ body }) => String(body));
  expect(bodies.slice(2).sort()).toEqual(bodies.slice(0, 2).sort());
});

test.concurrent('a replayed message leaves the dead-letter queue, and its copy enters it if it fails', async () => {
  const project = await system.project();
  const { url } = await system.receiver(() => 400);
  const id = await publish(project, url);
  const deadLetters = async () => (await project.get('/v2/dlq')).body.messages.map(({ messageId }) => messageId);
  await untilListed(project, 'status=failed', 1);
  const copies = [];
  for (const count of [2, 3]) {
    copies.unshift((await dataOf(project.post(`/v1/deliveries/${id}/replay`), 201)).id);
    await untilListed(project, 'status=failed', count);
    expect(await deadLetters()).toEqual(copies);
  }
  await project.post('/v1/deliveries/replay', { kind: 'message', all: true }).expect(200, /"count":2/);
  const newest = (await untilListed(project, 'status=failed', 5)).slice(0, 2);
  expect(await deadLetters()).toEqual(newest.map((each) => each.id));
});

test.concurrent('a bulk call that is given a count covers nothing newer, and never more', async () => {
  const project = await system.project();
  await project.post('/v1/queues/held/pause').expect(200);
  const send = (more) => project.send({ url: 'http://127.0.0.1:9/', queue: 'held', ...more });
  const later = await send({ delay: '1h' });
  await send();
  const filter = { status: 'queued' };
  const count = async () => (await dataOf(project.post('/v1/requests/cancel', { filter, dry_run: true }))).counted;
  const stale = await count();
  await project.patch(`/v1/requests/${later}`, { delay: 0 }).expect(200);
  await project.post('/v1/requests/cancel', { filter, counted: stale }).expect(409, /2 match now, and 1 were counted/);
  const counted = await count();
  const newcomer = await send();
  await project.post('/v1/requests/cancel', { filter, counted: 'soon' }).expect(422);
  await project.post('/v1/jobs/cancel', { all: true, counted }).expect(422, /another kind/);
  expect(await dataOf(project.post('/v1/requests/cancel', { filter, counted }))).toMatchObject({ count: 2 });
  expect(await listed(project, 'status=queued')).toMatchObject([{ id: newcomer }]);
});

test.concurrent('a count dated in the future does not let a replay take what fails after the call began', () =>
  withSystem({ deliverers: 0 }, async (own) => {
    const request = { url: 'http://127.0.0.1:9/', delay: '1h' };
    const ids = [await own.send(request), await own.send(request)];
    await markFailed(own, ids);
    await ageOutcomes(own, ids, 0.01);
    const holder = new pg.Client(own.env.DATABASE_URL);
    await holder.connect();
    await holder.query('BEGIN; LOCK outcome');
    const replay = dataOf(own.post('/v1/requests/replay', { all: true, counted: `${ids[1]}.9999999999999.2` }));
    const waiters = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'`;
    await until(async () => (await own.sql(waiters)).length > 0);
    await holder.query(`UPDATE outcome SET finished_at = clock_timestamp() + interval '0.9 s' WHERE id = $1`, [ids[1]]);
    await holder.query('COMMIT');
    await holder.end();
    expect(await replay).toMatchObject({ count: 1 });
  }),
);

test.concurrent('jobs are retried and cancelled in bulk, apart from one whose dedupe key is held', async () => {
  const project = await jobsProject(system, () => 400);
  const dead = [await project.enqueue(), await project.enqueue({ dedupe_key: 'k' })];
  for (const job of dead) await project.reaches(job, 'dead');
  const holder = await project.enqueue({ dedupe_key: 'k', delay_ms: 3_600_000 });
  project.receiver.respond = () => 200;
  await project.post('/v1/jobs/retry', {}).expect(422);
  await project.post('/v1/jobs/cancel', { filter: { user_id: null } }).expect(422);
  expect(await dataOf(project.post('/v1/jobs/retry', { all: true }))).toMatchObject({ count: 1, skipped: 1 });
  await project.reaches(dead[0], 'succeeded');
  expect(await dataOf(project.post('/v1/jobs/cancel', { filter: { status: 'pending' } }))).toMatchObject({ count: 1 });
  await project.reaches(holder, 'cancelled');
});

test.concurrent('a move past the expiry is refused, and changes nothing', async () => {
  const project = await system.project();
  const expires_at = new Date(Date.now() + 7_200_000).toISOString();
  const id = await project.send({ url: 'http://127.0.0.1:9/', delay: '1h', expires_at });
  const before = await project.detail(id);
  await project.patch(`/v1/requests/${id}`, { delay: '3h' }).expect(422, /delay: It expires at/);
  await project.patch(`/v1/requests/${id}`, { scheduled_at: expires_at }).expect(422, /scheduled_at: It expires at/);
  expect(await project.detail(id)).toEqual(before);
  await project.patch(`/v1/requests/${id}`, { delay: '90m' }).expect(200);
});

test.concurrent(
  'a held destination is idle once its work is cancelled, and healthy once new work gets through',
  async () => {
    const project = await system.project();
    const receiver = await system.receiver(() => 503);
    const requests = Array.from({ length: 10 }, () => ({ url: receiver.url }));
    await project.post('/v1/requests/batch', { requests }).expect(201);
    const isShownAs = (health) =>
      until(async () => {
        const own = (await dataOf(project.get('/v1/destinations'))).items[0];
        const { destinations } = await dataOf(system.admin.get('/admin/api/overview'));
        const both = [own, destinations.find(({ origin }) => origin === receiver.url)];
        return both.every((each) => each?.health === health) && both;
      });
    await isShownAs('held');
    await project.post('/v1/requests/cancel', { all: true }).expect(200);
    expect(await isShownAs('idle')).toMatchObject([{ held_since: null }, { held_since: null }]);
    receiver.respond = () => 200;
    await project.send({ url: receiver.url });
    await isShownAs('healthy');
  },
);
