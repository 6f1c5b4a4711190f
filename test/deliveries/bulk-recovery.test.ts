import { MIB } from '@sendwell/core/bytes';
import pg from 'pg';
import { clientFor } from '../support/client.ts';
import { dataOf, sendMany, statusCounts } from '../support/flow.ts';
import { markFailed } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

// With no deliverer, work stays as it was accepted and nothing is contacted.
const url = 'http://127.0.0.1:1/hook';
let system;
let secondApi;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  secondApi = await system.addApi();
});
afterAll(() => system.close());

async function sendFailed(project, count, more, batchSize) {
  const ids = await sendMany(project, count, () => ({ url, ...more }), batchSize);
  await fail(ids);
  return ids;
}

const fail = (ids) => markFailed(system, ids);

/** The sources of the project's replays, in the order in which the replays will go. */
async function replayed(project) {
  const text =
    'SELECT replayed_from FROM delivery WHERE project_id = $1 AND replayed_from IS NOT NULL ORDER BY due_at, id';
  return (await system.sql(text, [project.id])).map((row) => row.replayed_from);
}

const bulk = (client, action, key, body = { all: true }) =>
  client.post(`/v1/requests/${action}`, body).set(key ? { 'Idempotency-Key': key } : {});

/** Runs `call`, stops it in the step that comes to the row `id`, and cuts its connection there as a crash would. */
async function crashAt(id, call) {
  const blocker = new pg.Client(system.env.DATABASE_URL);
  await blocker.connect();
  await blocker.query(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
    CREATE TRIGGER stall AFTER INSERT ON record FOR EACH ROW WHEN (NEW.replayed_from = '${id}') EXECUTE FUNCTION stall();
    CREATE TRIGGER stall AFTER INSERT ON outcome FOR EACH ROW WHEN (NEW.id = '${id}') EXECUTE FUNCTION stall();
    SELECT pg_advisory_lock(1)`);
  const answered = call.then((response) => response.status);
  const cut = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`;
  await until(async () => (await system.sql(cut)).length > 0);
  expect(await answered).toBe(503);
  await blocker.query('DROP FUNCTION stall CASCADE');
  await blocker.end();
}

test('a replay that was cut short goes on under its key, and takes nothing that came or failed later', async () => {
  const project = await system.project();
  const ids = await sendFailed(project, 1200);
  const failsLater = await project.send({ url });
  await crashAt(ids[700], bulk(project, 'replay', 'k'));
  expect(await replayed(project)).toEqual(ids.slice(0, 500));
  await sendFailed(project, 3);
  await fail([failsLater]);

  const elsewhere = clientFor(secondApi.url, project.token);
  await bulk(elsewhere, 'replay', 'k', { filter: { queue: 'default' } }).expect(409);
  expect((await dataOf(bulk(elsewhere, 'replay', 'k'))).count).toBe(1200);
  expect((await dataOf(bulk(project, 'replay', 'k'))).count).toBe(1200);
  expect(await replayed(project)).toEqual(ids);
  expect((await dataOf(bulk(project, 'replay', 'another'))).count).toBe(4);
});

test('a cancel that was cut short goes on under its key, and spares what came later', async () => {
  const project = await system.project();
  const ids = await sendMany(project, 1200, () => ({ url }));
  await crashAt(ids[1199], bulk(project, 'cancel', 'k'));
  await project.send({ url });
  await crashAt(ids[300], bulk(project, 'cancel', 'k'));
  expect(await statusCounts(system, project)).toEqual({ cancelled: 500, queued: 701 });
  expect((await dataOf(bulk(project, 'cancel', 'k'))).count).toBe(1200);
  expect(await statusCounts(system, project)).toEqual({ cancelled: 1200, queued: 1 });
});

test('steps are bounded in bytes', async () => {
  const project = await system.project();
  const ids = await sendFailed(project, 6, { raw_body: 'x'.repeat(MIB) });
  await crashAt(ids[5], bulk(project, 'replay'));
  expect(await replayed(project)).toEqual(ids.slice(0, 4));
});

test.each([
  ['one key', () => 'k', (counts) => expect(counts).toEqual([1100, 1100, 1100, 1100])],
  ['several keys', (n) => n && `k${n}`, (counts) => expect(counts.reduce((sum, each) => sum + each)).toBe(1100)],
])('replays that run at once under %s replay each request once, in order', async (_name, keyOf, check) => {
  const project = await system.project();
  const ids = await sendFailed(project, 1100);
  const clients = [project, clientFor(secondApi.url, project.token)];
  const answers = await Promise.all([0, 1, 2, 3].map((n) => dataOf(bulk(clients[n % 2], 'replay', keyOf(n)))));
  check(answers.map((answer) => answer.count));
  expect(await replayed(project)).toEqual(ids);
});

test('the pace runs on from one step to the next', async () => {
  const project = await system.project();
  await sendFailed(project, 600);
  await bulk(project, 'replay', 'k', { all: true, rate_per_second: 2 }).expect(200);
  const text = 'SELECT scheduled_at FROM delivery WHERE project_id = $1 AND replayed_from IS NOT NULL ORDER BY id';
  const times = (await system.sql(text, [project.id])).map((row) => row.scheduled_at.getTime());
  expect(times.map((at) => at - times[0])).toEqual(times.map((_, index) => index * 500));
});

test('a replay that the plan cannot pay for in full replays nothing, and leaves its key free', async () => {
  const project = await system.project({ monthly_requests: 1199 });
  await sendFailed(project, 599);
  await sendFailed(project, 1, { queue: 'one' });
  const { error } = (await bulk(project, 'replay', 'k').expect(429)).body;
  expect(error.details).toMatchObject({ resource: 'monthly_requests', used: 600, limit: 1199, requested: 600 });
  expect(await replayed(project)).toEqual([]);
  expect((await dataOf(bulk(project, 'replay', 'k', { filter: { queue: 'default' } }))).count).toBe(599);
  expect((await dataOf(bulk(project, 'replay', 'k', { filter: { queue: 'default' } }))).count).toBe(599);
});

test('a refusal part of the way through says how far the call came', async () => {
  const project = await system.project();
  await sendFailed(project, 500);
  await sendFailed(project, 1, { headers: { 'X-Large': 'x'.repeat(32_000) } });
  const body = { filter: { url }, headers: { Authorization: 'y'.repeat(1000) } };
  expect((await bulk(project, 'replay', 'k', body).expect(422)).body.error.message).toMatch(/stopped after 500/);
});
