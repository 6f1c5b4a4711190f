import { Database } from '@sendwell/store/db/sql';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { reviveJobs } from '@sendwell/store/jobs/revive';
import { clientFor } from '../support/client.ts';
import { jobsProject, rootJob, testCatalogue } from '../support/jobs.ts';
import { markFailed } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, url;
beforeAll(async () => {
  system = await startSystem();
  ({ url } = await system.receiver());
});
afterAll(() => system.close());

const later = (more = {}) => ({ url, delay: '1h', ...more });
const batch = (project, size) => project.post('/v1/requests/batch', { requests: Array(size).fill(later()) });
const setLimit = ({ id }, max_unfinished) =>
  system.admin.patch(`/v1/admin/projects/${id}`, { plan: { max_unfinished } }).expect(200);

test.concurrent('every way in is refused at the limit, and works again when there is room', async () => {
  const project = await system.project({ max_unfinished: 2 });
  await project.put('/v1/operations', testCatalogue(url)).expect(200);
  const dead = await project.send(later());
  await markFailed(system, [dead]);
  await batch(project, 3).expect(429);
  const ids = [await project.send(later({ dedupe_key: 'k' })), await project.send(later())];
  const timing = { type: 'interval', every_seconds: 3600 };
  const schedule = (await project.post('/v1/schedules', { name: 'a', timing, request: { url } })).body.data;
  const waysIn = [
    () => project.post('/v1/requests', { url }),
    () => project.post(`/v2/publish/${url}`, 'x'),
    () => project.post('/v1/jobs', rootJob()),
    () => project.post(`/v1/schedules/${schedule.id}/trigger`),
    () => project.post('/v1/requests/replay', { filter: { status: 'failed' } }),
    () => project.post(`/v1/requests/${dead}/replay`),
  ];
  for (const call of waysIn) await call().expect(429, /allows 2 unfinished/);
  const { details } = (await batch(project, 1)).body.error;
  expect(details).toEqual({ resource: 'max_unfinished', used: 2, limit: 2, requested: 1, resets_at: null });
  await project.post('/v1/requests', later({ dedupe_key: 'k' })).expect(200);

  await project.post(`/v1/requests/${ids[1]}/cancel`).expect(200);
  for (const call of waysIn) await until(async () => (await call()).ok);
});

/** A project with two dead jobs and nothing unfinished. Once retried, they stay unfinished. */
async function withDeadJobs(plan) {
  const project = await jobsProject(system, () => 500, plan);
  const enqueue = async () => (await project.enqueue({ operation_id: 'patient', delay_ms: 3_600_000 })).id;
  const dead = [await enqueue(), await enqueue()];
  await markFailed(system, dead);
  return { project, dead };
}

test.concurrent('a retried job needs room and takes it, and is free of the monthly limit', async () => {
  const { project, dead } = await withDeadJobs({ max_unfinished: 2, monthly_requests: 3 });
  await project.send(later());
  await project.post(`/v1/jobs/${dead[0]}/retry`).expect(200);
  await project.post(`/v1/jobs/${dead[0]}/retry`).expect(409);
  const { details } = (await project.post(`/v1/jobs/${dead[1]}/retry`).expect(429)).body.error;
  expect(details).toMatchObject({ resource: 'max_unfinished', used: 2, limit: 2, requested: 1 });
  expect((await project.read(dead[1])).job.status).toBe('dead');
});

test.concurrent('a bulk retry that does not fit is refused as a whole, and one that fits takes the room', async () => {
  const { project } = await withDeadJobs({ max_unfinished: 2 });
  const blocker = await project.send(later());
  await project.post('/v1/jobs/retry', { all: true }).expect(429, /allows 2 unfinished/);
  expect(await project.list('status=dead')).toHaveLength(2);
  await project.post(`/v1/requests/${blocker}/cancel`).expect(200);
  await project.post('/v1/jobs/retry', { all: true }).expect(200, /"count":2/);
  await batch(project, 1).expect(429);
});

test.concurrent('a count that began before a retry committed does not give its room away', async () => {
  const { project, dead } = await withDeadJobs({ max_unfinished: 2 });
  const db = new Database(system.env.DATABASE_URL, { size: 2 });
  let counting;
  try {
    await db.transaction(async (sql) => {
      await reviveJobs(sql, project.id, [{ id: dead[0] }], Date.now());
      const [{ pid }] = await sql.query('SELECT pg_backend_pid() AS pid');
      counting = measureUnfinished(db, project.id, 2, Date.now());
      const waiters = 'SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))';
      await until(async () => (await system.sql(waiters, [pid])).length > 0);
    });
    await counting;
  } finally {
    await db.close();
  }
  await batch(project, 2).expect(429);
  await batch(project, 1).expect(201);
});

test.concurrent('calls that race through two apis fill the limit exactly', async () => {
  const project = await system.project({ max_unfinished: 30 });
  const clients = [project, clientFor((await system.addApi()).url, project.token)];
  const calls = await Promise.all(Array.from({ length: 60 }, (_, index) => batch(clients[index % 2], 1)));
  expect(calls.map(({ status }) => status).sort()).toEqual([...Array(30).fill(201), ...Array(30).fill(429)]);
});

test.concurrent('a limit counts the work from before it was set or changed', async () => {
  const project = await system.project();
  await batch(project, 10).expect(201);
  await setLimit(project, 4);
  await batch(project, 1).expect(429);
  await setLimit(project, 11);
  await batch(project, 2).expect(429);
  await batch(project, 1).expect(201);
  await setLimit(project, null);
  await batch(project, 20).expect(201);
});

test.concurrent('a schedule skips its runs at the limit, and goes on afterwards', async () => {
  const project = await system.project({ max_unfinished: 1 });
  const blocker = await project.send(later());
  const timing = { type: 'interval', every_seconds: 3600 };
  const { id } = (await project.post('/v1/schedules', { name: 'a', timing, request: { url } }).expect(201)).body.data;
  const runsAs = (outcome) =>
    until(async () => (await project.get(`/v1/schedules/${id}`)).body.data.last_run_outcome === outcome);
  await project.patch(`/v1/schedules/${id}`, { timing: { type: 'interval', every_seconds: 1 } }).expect(200);
  await runsAs('skipped_usage_limit');
  await project.post(`/v1/requests/${blocker}/cancel`).expect(200);
  await runsAs('enqueued');
});

test.concurrent("a month's first call counts the work that is left from the month before", async () => {
  const project = await system.project({ max_unfinished: 3 });
  await batch(project, 2).expect(201);
  const passMonth = () => system.sql('DELETE FROM usage WHERE project_id = $1', [project.id]);
  await passMonth();
  await batch(project, 2).expect(429, /allows 3 unfinished requests, and there are 2/);
  await passMonth();
  await batch(project, 1).expect(201);
  await batch(project, 1).expect(429);
});
