import { idFloor } from '@sendwell/core/ids';
import { every, schedulesOf } from './support/schedules.ts';
import { startSystem } from './support/system.ts';

const MINUTE = 60_000;
const RealDate = Date;

/** Moves the wall clock of this process. The monotonic clock and Postgres go on as they were. */
function stepHostClock(step) {
  const now = () => RealDate.now() + step;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args) => (args.length > 0 ? new target(...args) : new target(now())),
    get: (target, name) => (name === 'now' ? now : target[name]),
  });
}

let system;
beforeEach(async () => (system = await startSystem()));
afterEach(() => {
  globalThis.Date = RealDate;
  return system.close();
});

test.each([10, -10])("a step of %d minutes in the host's clock changes no time", async (minutes) => {
  const receiver = await system.receiver();
  const { url } = receiver;
  const start = RealDate.now();
  const minutesIn = (time) => Math.floor((RealDate.parse(time) - start + 1000) / MINUTE);
  const waiting = await system.send({ url, delay: '5m' });
  stepHostClock(minutes * MINUTE);

  const delayed = await system.detail(await system.send({ url, delay: '5m' }));
  expect([minutesIn(delayed.created_at), minutesIn(delayed.scheduled_at)]).toEqual([0, 5]);
  const expires_at = new RealDate(start + 5 * MINUTE).toISOString();
  await system.reaches(await system.send({ url, delay: 0.05, expires_at }), 'succeeded');

  const schedule = await schedulesOf(system).create({ timing: every(1), request: { url } });
  expect(minutesIn(schedule.next_run_at)).toBe(0);
  await schedulesOf(system).reaches(schedule.id, 'enqueued');

  const { id } = await system.project();
  expect([id > idFloor('prj', start - 1000), id < idFloor('prj', start + MINUTE)]).toEqual([true, true]);
  const [key] = (await system.admin.get(`/v1/admin/projects/${id}/keys`)).body.data.items;
  const revoked = (await system.admin.delete(`/v1/admin/projects/${id}/keys/${key.id}`)).body.data;
  expect(minutesIn(revoked.revoked_at)).toBe(0);

  for (const each of [waiting, delayed.id]) expect((await system.detail(each)).status).toBe('scheduled');
});
