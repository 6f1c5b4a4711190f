import { startQueuePace } from '@sendwell/deliverer/maintenance/queue-pace';
import { addPaces } from '@sendwell/store/queues/pace';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => void (system = await startSystem({ deliverers: 2 })));
afterAll(() => system.close());

const show = async (project, name) => (await project.get(`/v1/queues/${name}`).expect(200)).body.data;

test.concurrent('what all deliverers finish adds up, and gives the time left', async () => {
  const [project, stall] = [await system.project(), latch()];
  const { url } = await system.receiver(({ index }) => (index < 40 ? 200 : stall.then(() => 200)));
  await project.put('/v1/queues/sync', { parallelism: 4 }).expect(200);
  expect(await show(project, 'sync')).toMatchObject({ finished_per_second: 0, seconds_left: 0 });
  await project.post('/v1/requests/batch', { requests: Array(100).fill({ url, queue: 'sync' }) }).expect(201);
  const counted = () => system.sql('SELECT finished FROM queue_pace WHERE project_id = $1', [project.id]);
  await until(async () => (await counted())[0].finished === 40);

  const [listed] = (await project.get('/v1/queues')).body.data.items;
  expect(listed.finished_per_second).toBeGreaterThan(0);
  expect(listed.seconds_left).toBe(Math.ceil(60 / listed.finished_per_second));
  expect((await project.post('/v1/queues/sync/pause')).body.data.seconds_left).toBeNull();
  stall.open();
});

test.concurrent('the pace follows a change of speed, and starts afresh after a quiet time', async () => {
  const project = await system.project();
  const now = Date.now();
  async function paceAfter(queue, spans) {
    await project.put(`/v1/queues/${queue}`, {}).expect(200);
    for (const [from, to, perSecond] of spans) {
      const times = { first_at: now + from * 1000, last_at: now + to * 1000 };
      await addPaces(system.api.store.db, [
        { project_id: project.id, queue, finished: (to - from) * perSecond, ...times },
      ]);
    }
    return (await show(project, queue)).finished_per_second;
  }
  // The last spans end in the future, so that the time which this test takes does not count as idle.
  const steps = Array.from({ length: 40 }, (_, step) => [step * 10 - 340, step * 10 - 330, step < 10 ? 100 : 10]);
  expect(Math.round(await paceAfter('slowed', steps))).toBe(11);
  expect(
    await paceAfter('rested', [
      [-500, -400, 100],
      [50, 60, 5],
    ]),
  ).toBe(5);
  expect(await paceAfter('stopped', [[-100, -70, 100]])).toBe(0);
});

test('a deliverer holds the counts of at most 20,000 queues that it has not written yet', async () => {
  const { id: project_id } = await system.project();
  const { listener, run } = startQueuePace({ store: { db: system.api.store.db, clock: Date } });
  for (let n = 0; n < 20_100; n++) listener({ project_id, queue: `q${n}` }, { status: 'cancelled' });
  listener({ project_id, queue: 'q0' }, { status: 'cancelled' });
  for (let write = 0; write < 11; write++) await run();
  const totals = 'SELECT count(*)::int AS queues, sum(finished)::int AS finished FROM queue_pace WHERE project_id = $1';
  expect(await system.sql(totals, [project_id])).toEqual([{ queues: 20_000, finished: 20_001 }]);
});
