import { randomUUID } from 'node:crypto';
import { Calendar } from '@sendwell/core/schedules/calendar';
import { Broker } from '../src/broker.ts';
import { QUEUES } from '../src/names.ts';
import { Schedulers } from '../src/schedulers.ts';

// The database's clock, a good way from this host's.
const clock = { now: () => Date.now() + 3_600_400 };
const cron = (expression, timezone = 'UTC') => ({
  timing: { type: 'cron', expression, timezone },
  anchor_at: new Date(),
});
const interval = (every_seconds, anchor) => ({
  timing: { type: 'interval', every_seconds },
  anchor_at: new Date(anchor),
});

let broker, schedulers, queue;
beforeEach(async () => {
  broker = new Broker(process.env.TEST_REDIS_URL, randomUUID(), console);
  await broker.connect();
  schedulers = new Schedulers(broker, new Calendar(), clock);
  queue = broker.queue(QUEUES.schedules);
});
afterEach(() => broker.close());

const ids = async () => (await queue.getJobSchedulers()).map(({ key }) => key).toSorted();

test('schedules with the same planned times share a scheduler, and one that is not wanted goes', async () => {
  const daily = [cron('0 9 * * *'), cron('0 9 * * *'), cron('0 9 * * *', 'Asia/Kolkata')];
  await schedulers.keepOnly([...daily, interval(60, 5), interval(60, 60_005)]);
  expect(await ids()).toEqual(['0 9 * * * in Asia/Kolkata', '0 9 * * * in UTC', 'every 60s from 5']);
  await schedulers.keepOnly([daily[0]]);
  expect(await ids()).toEqual(['0 9 * * * in UTC']);
  expect(await queue.getDelayedCount()).toBe(1);
});

test('an overdue tick survives being synced again', async () => {
  await schedulers.keepOnly([interval(1, 0)]);
  const [tick] = await queue.getDelayed();
  await new Promise((resolve) => setTimeout(resolve, tick.delay + 20));
  await schedulers.keepOnly([interval(1, 0)]);
  expect((await queue.getDelayed()).map(({ id }) => id)).toEqual([tick.id]);
});

test("a tick that was planned before the host's clock stepped back is planned again", async () => {
  const hostNow = Date.now.bind(Date);
  schedulers = new Schedulers(broker, new Calendar(), { now: hostNow });
  const daily = interval(86_400, hostNow() - 3_600_000);
  await schedulers.keepOnly([daily]);
  const [before] = await queue.getJobSchedulers();
  const original = Date.now;
  Date.now = () => hostNow() - 600_000;
  await schedulers.keepOnly([daily]).finally(() => (Date.now = original));
  const [after] = await queue.getJobSchedulers();
  expect(Math.round((before.next - after.next) / 60_000)).toBe(10);
});

test("ticks repeat by themselves, none before its time by the database's clock", async () => {
  const series = new Calendar().series({ type: 'interval', every_seconds: 1 }, 250);
  const first = series.after(clock.now());
  await schedulers.keepOnly([interval(1, 250)]);
  const ticks = [];
  await new Promise((resolve) => schedulers.work(async () => void (ticks.push(clock.now()) === 2 && resolve())));
  expect(ticks[0]).toBeGreaterThanOrEqual(first);
  expect(ticks[1]).toBeGreaterThanOrEqual(first + 1000);
});
