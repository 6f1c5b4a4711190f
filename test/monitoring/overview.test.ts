import { startStats } from '@sendwell/deliverer/maintenance/stats';
import { noteLateWork } from '@sendwell/store/alerts/backlog';
import { Database } from '@sendwell/store/db/sql';
import { readBacklog, readGauges } from '@sendwell/store/overview/gauges';
import { addTallies, pruneTallies } from '@sendwell/store/overview/tallies';
import { startSystem } from '../support/system.ts';

let system;
afterEach(() => system.close());

function gauges(countUpTo) {
  const db = new Database(system.env.DATABASE_URL, { size: 1 });
  return readGauges(db, countUpTo).finally(() => db.close());
}

const batch = (count, fields) =>
  system
    .post('/v1/requests/batch', {
      requests: Array.from({ length: count }, () => ({ url: 'http://127.0.0.1:9/', ...fields })),
    })
    .expect(201);

test('gauges count the backlog by state, and overdue timers as queued', async () => {
  system = await startSystem({ deliverers: 0 });
  expect(await gauges()).toEqual({
    backlog: { scheduled: 0, queued: 0, blocked: 0, delivering: 0 },
    is_estimate: false,
    oldest_due_ms: 0,
    deliverers: { live: 0, dead: 0 },
  });
  await batch(3, { delay: '1h' });
  await batch(2, { delay: '1h', queue: 'overdue' });
  await batch(40, {});
  await system.sql(`UPDATE work SET due_at = now() - interval '1 hour' WHERE queue = 'overdue'`);
  const backlog = { scheduled: 3, queued: 42, blocked: 0, delivering: 0 };
  expect(await gauges()).toMatchObject({ backlog, is_estimate: false });
  expect((await gauges()).oldest_due_ms).toBeGreaterThanOrEqual(3_600_000);
  // The sample of so small a table is all of it.
  expect(await gauges(10)).toMatchObject({ backlog, is_estimate: true });
});

test('the oldest due delivery is found behind higher priorities, unless its queue is paused', async () => {
  system = await startSystem({ deliverers: 0 });
  await batch(2, { priority: 5, queue: 'mail' });
  await batch(1, { priority: -5, queue: 'mail' });
  await batch(1, { queue: 'other' });
  await system.sql(`UPDATE work SET due_at = now() - interval '2 hours' WHERE priority = -5`);
  expect(Math.floor((await gauges()).oldest_due_ms / 3_600_000)).toBe(2);
  await system.sql(`INSERT INTO queue (project_id, name, paused) SELECT id, 'mail', true FROM project`);
  expect(Math.floor((await gauges()).oldest_due_ms / 3_600_000)).toBe(0);
});

test('a held host or a queue limited on purpose is not falling behind, nor is it once it is let go', async () => {
  system = await startSystem({ deliverers: 0 });
  await system.put('/v1/queues/slow', { rate: { limit: 1, period_seconds: 60 } }).expect(200);
  await batch(2, { queue: 'slow' });
  await batch(2, { url: 'http://127.0.0.1:7/' });
  await system.sql(`
    UPDATE work SET due_at = now() - interval '2 hours'; UPDATE queue SET updated_at = now() - interval '3 hours';
    INSERT INTO destination (project_id, origin, held_since) SELECT id, 'http://127.0.0.1:7', now() FROM project`);
  expect((await gauges()).oldest_due_ms).toBe(0);

  const minutesBehind = async () => Math.floor((await gauges()).oldest_due_ms / 60_000);
  await system.put('/v1/queues/slow', { rate: null }).expect(200);
  expect(await minutesBehind()).toBe(0);
  await system.sql(`UPDATE destination SET held_since = NULL, circuit_changed_at = now() - interval '7 minutes'`);
  expect(await minutesBehind()).toBe(7);
});

test('a silent deliverer counts as dead for a while', async () => {
  system = await startSystem();
  await system.sql(`INSERT INTO deliverer (id, host, pid, slots, in_flight, heartbeat_at) VALUES
    ('silent', 'a', 1, 1, 0, now() - interval '1 minute'), ('gone', 'b', 1, 1, 0, now() - interval '1 hour')`);
  expect((await gauges()).deliverers).toEqual({ live: 1, dead: 1 });
});

const overview = async (range = '1h') =>
  (await system.admin.get(`/admin/api/overview?range=${range}`).expect(200)).body.data;

test('every range sums up what two deliverers did in two projects', async () => {
  system = await startSystem({ deliverers: 2 });
  const other = await system.project();
  const good = await system.receiver();
  const bad = await system.receiver(() => 503);
  const delivered = await Promise.all([1, 2, 3].map(() => system.send({ url: good.url })));
  const failed = await other.send({ url: bad.url, max_attempts: 3, backoff: { initial_ms: 1, max_ms: 1 } });
  await Promise.all([...delivered.map((id) => system.reaches(id, 'succeeded')), other.reaches(failed, 'failed')]);
  expect((await overview()).deliverers).toMatchObject([{ is_live: true }, { is_live: true }]);
  // A deliverer writes its counts as it stops.
  await Promise.all(system.deliverers.map((deliverer) => deliverer.close({ drainMs: 5000 })));

  for (const range of ['15m', '1h', '24h']) {
    const { points, point_ms, since, destinations } = await overview(range);
    const sum = (name) => points.reduce((total, point) => total + point[name], 0);
    expect(['succeeded', 'retried', 'failed', 'attempts'].map(sum)).toEqual([3, 2, 1, 6]);
    expect(points.map(({ at }) => at)).toEqual(points.map((_, index) => Date.parse(since) + index * point_ms));
    expect(points.some((point) => point.max_due !== null)).toBe(true);
    expect(destinations).toMatchObject([
      {
        project_id: other.id,
        origin: bad.url,
        retried: 2,
        failed: 1,
        error: 'HTTP 503 Service Unavailable',
        error_delivery_id: failed,
      },
      { origin: good.url, succeeded: 3, failed: 0, error: null },
    ]);
  }
});

test('a held destination comes first even with no recent attempt, and old counts are pruned', async () => {
  system = await startSystem({ deliverers: 0 });
  const project = await system.project();
  const tally = { project_id: project.id, succeeded: 0, retried: 0, failed: 1, attempts: 1, lag_ms: 0, duration_ms: 0 };
  const hoursAgo = (hours) => ({ ...tally, at: Date.now() - hours * 3_600_000, origin: `https://${hours}h.example` });
  await addTallies({ query: system.sql }, [0, 2, 30].map(hoursAgo));
  await system.sql(
    `INSERT INTO destination (project_id, origin, error, held_since) VALUES ($1, 'https://held.example', 'Refused', now())`,
    [project.id],
  );
  // Nothing is held while nothing waits for it. No deliverer runs, so this request is never sent.
  expect((await overview()).destinations).toMatchObject([{ origin: 'https://0h.example' }]);
  await project.send({ url: 'https://held.example/' });
  expect((await overview()).destinations).toMatchObject([
    { origin: 'https://held.example', error: 'Refused' },
    { origin: 'https://0h.example' },
  ]);
  await system.sql(
    `UPDATE destination SET error_at = now() - interval '1 day', response_status = 503, response_at = now()`,
  );
  expect((await overview()).destinations[0].error).toBe('HTTP 503');

  await pruneTallies({ query: system.sql });
  for (const table of ['traffic_tally', 'destination_tally']) {
    const kept = await system.sql(`SELECT count(*)::int FROM ${table} GROUP BY step_ms ORDER BY step_ms`);
    expect(kept).toEqual([{ count: 1 }, { count: 2 }]);
  }
  await system.admin.delete(`/v1/admin/projects/${project.id}`).expect(200);
  expect((await overview()).destinations).toEqual([]);
});

test('counts outlast a failed write, and a flood of destinations still adds up in the totals', async () => {
  system = await startSystem({ deliverers: 0 });
  let isDown = true;
  const db = { query: (...statement) => (isDown ? Promise.reject(new Error('down')) : system.sql(...statement)) };
  const { listener, run } = startStats({ store: { db, clock: Date } });
  const attempt = { succeeded: true, started_at: 130, finished_at: 150 };
  for (let n = 0; n < 3000; n++)
    listener({ project_id: 'p', origin: `https://${n}.example`, due_at: 100 }, { status: 'succeeded', attempt });
  await expect(run()).rejects.toThrow('down');
  isDown = false;
  await run();
  const counted = (await overview()).points.filter((point) => point.attempts > 0);
  expect(counted.reduce((sum, point) => sum + point.succeeded, 0)).toBe(3000);
  expect(counted[0]).toMatchObject({ mean_lag_ms: 30, max_lag_ms: 30 });
  expect(await system.sql('SELECT count(DISTINCT origin)::int FROM destination_tally')).toEqual([{ count: 2000 }]);
});

test("finding a project's oldest work reads a few pages for each lane, however much waits in it", async () => {
  const LANES = 50;
  system = await startSystem({ deliverers: 0 });
  const project = await system.project();
  await project.put('/v1/alerts', { url: 'http://127.0.0.1:9/' }).expect(200);
  await system.sql(
    `INSERT INTO work (id, partition, project_id, status, priority, payload_bytes, created_at, due_at, first_due_at, queue, origin)
     SELECT 'req_' || n, 1, $1, 'queued', 0, 0, now(), now(), now(), 'default', 'https://h' || n % $2 FROM generate_series(1, 20000) AS n`,
    [project.id, LANES],
  );
  await system.sql('ANALYZE work');
  const pages = [];
  async function query(text, values) {
    if (text.includes('RECURSIVE')) {
      const [
        {
          'QUERY PLAN': [{ Plan: plan }],
        },
      ] = await system.sql(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`, values);
      pages.push(plan['Shared Hit Blocks'] + plan['Shared Read Blocks']);
    }
    return system.sql(text, values);
  }
  await readBacklog({ query }, project.id);
  await noteLateWork({ query });
  expect(pages).toHaveLength(2);
  expect(Math.min(...pages)).toBeGreaterThan(LANES);
  expect(Math.max(...pages)).toBeLessThan(20 * LANES);
});
