import { readGauges } from '@sendwell/store/overview/gauges';
import { Database } from '@sendwell/store/sql';
import { startSystem } from './support/system.ts';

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
  await system.sql(`UPDATE delivery SET due_at = now() - interval '1 hour' WHERE queue = 'overdue'`);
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
  await system.sql(`UPDATE delivery SET due_at = now() - interval '2 hours' WHERE priority = -5`);
  expect(Math.floor((await gauges()).oldest_due_ms / 3_600_000)).toBe(2);
  await system.sql(`INSERT INTO queue (project_id, name, paused) SELECT id, 'mail', true FROM project`);
  expect(Math.floor((await gauges()).oldest_due_ms / 3_600_000)).toBe(0);
});

test('a silent deliverer counts as dead for a while', async () => {
  system = await startSystem();
  await system.sql(`INSERT INTO deliverer (id, host, pid, slots, in_flight, heartbeat_at) VALUES
    ('silent', 'a', 1, 1, 0, now() - interval '1 minute'), ('gone', 'b', 1, 1, 0, now() - interval '1 hour')`);
  expect((await gauges()).deliverers).toEqual({ live: 1, dead: 1 });
});
