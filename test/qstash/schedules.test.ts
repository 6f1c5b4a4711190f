import { QstashDailyRatelimitError } from '@upstash/qstash';
import { apiError, useQstash, verify } from '../support/qstash.ts';
import { until } from '../support/until.ts';

const setUp = useQstash();

const EVERY_SECOND = '* * * * * *';
const YEARLY = '0 9 1 1 *';

test('a schedule publishes signed messages to each endpoint of a group, through its queue', async () => {
  const { qstash, receiver, url, keys, reaches } = await setUp();
  await qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [{ url: `${url}/a` }, { url: `${url}/b` }] });
  const { scheduleId } = await qstash.schedules.create({
    destination: 'g',
    cron: EVERY_SECOND,
    body: '1',
    queueName: 'q',
    delay: '10ms',
  });
  const [first, second] = await receiver.received(2);
  await qstash.schedules.pause({ schedule: scheduleId });
  expect([first.url, second.url, first.text, second.headers['upstash-schedule-id']]).toEqual([
    '/hook/a',
    '/hook/b',
    '1',
    scheduleId,
  ]);
  expect(await verify(await keys(), first, `${url}/a`)).toBe(true);
  const event = await reaches(first.headers['upstash-message-id'], 'DELIVERED');
  expect(event).toMatchObject({
    scheduleId,
    queueName: 'q',
    urlGroup: 'g',
    notBefore: Math.floor(event.notBefore / 1000) * 1000 + 10,
  });
  expect((await qstash.logs({ filter: { scheduleId, messageId: event.messageId } })).logs).toContainEqual(event);
  const states = async () => Object.values((await qstash.schedules.get(scheduleId)).lastScheduleStates).join();
  await until(async () => (await states()) === 'SUCCESS,SUCCESS');
});

test('a schedule whose group is gone skips its runs and goes on', async () => {
  const { qstash, receiver, url } = await setUp();
  const group = { name: 'g', endpoints: [{ url }] };
  await qstash.urlGroups.addEndpoints(group);
  const { scheduleId } = await qstash.schedules.create({ destination: 'g', cron: EVERY_SECOND });
  await qstash.urlGroups.delete('g');
  const { nextScheduleTime } = await qstash.schedules.get(scheduleId);
  await until(async () => (await qstash.schedules.get(scheduleId)).nextScheduleTime > nextScheduleTime);
  await qstash.urlGroups.addEndpoints(group);
  await receiver.received(receiver.arrivals.length + 1);
  await qstash.schedules.delete(scheduleId);
});

test('a schedule is read back, replaced by its id, paused, resumed and deleted', async () => {
  const { qstash, url } = await setUp();
  const { schedules } = qstash;
  const [scheduleId, cron, destination] = ['nightly', `CRON_TZ=Asia/Tokyo ${YEARLY}`, `${url}/pause?a=1`];
  await schedules.create({ scheduleId, destination: url, cron: '0 0 * * *' });
  await schedules.pause({ schedule: scheduleId });
  const options = {
    retries: 1,
    delay: 5,
    label: 'l',
    callback: url,
    flowControl: { key: 'k', rate: 2 },
    redact: { header: true },
  };
  expect(await schedules.create({ scheduleId, destination, cron, body: '{"n":1.0}', ...options })).toEqual({
    scheduleId,
  });
  expect((await schedules.get(scheduleId)).isPaused).toBe(true);
  await schedules.resume({ schedule: scheduleId });

  const schedule = await schedules.get(scheduleId);
  expect(schedule).toMatchObject({
    scheduleId,
    cron,
    destination,
    method: 'POST',
    body: '{"n":1.0}',
    header: { 'Content-Type': [expect.stringMatching(/^REDACTED:/)] },
    retries: 1,
    delay: 5,
    labels: ['l'],
    callback: url,
    flowControlKey: 'k',
    rate: 2,
    isPaused: false,
  });
  expect(new Date(schedule.nextScheduleTime).toISOString()).toMatch(/-01-01T00:00:00.000Z$/);
  const other = await schedules.create({ destination, cron, body: 'x'.repeat(500_000) });
  expect(await schedules.list()).toEqual([await schedules.get(other.scheduleId), schedule]);
  await schedules.delete(scheduleId);
  await expect(schedules.get(scheduleId)).rejects.toMatchObject(apiError(404));
});

test('a bad schedule is refused with its cause', async () => {
  const { qstash, url } = await setUp();
  for (const [fields, expected] of [
    [{ cron: '5 4' }, apiError(400, 'upstash-cron')],
    [{ cron: `CRON_TZ=Mars/Base ${YEARLY}` }, apiError(400, 'Unknown time zone')],
    [{ scheduleId: 'a/b' }, apiError(400, 'upstash-schedule-id')],
    [{ headers: { 'Upstash-Deduplication-Id': 'd' } }, apiError(400, 'Does not apply to a schedule')],
    [{ destination: 'nobody' }, apiError(404, 'URL group')],
  ]) {
    await expect(qstash.schedules.create({ destination: url, cron: YEARLY, ...fields })).rejects.toMatchObject(
      expected,
    );
  }
  expect(await qstash.schedules.list()).toEqual([]);
});

test("schedules are apart from those of /v1 and of other projects, but share the plan's limit", async () => {
  const { qstash, project, url } = await setUp({ plan: { max_schedules: 2 } });
  const theirs = await setUp();
  await theirs.qstash.schedules.create({ scheduleId: 'same', destination: url, cron: YEARLY });
  const timing = { type: 'cron', expression: YEARLY };
  const { id } = (
    await project.post('/v1/schedules', { name: 'v1', key: 'same', timing, request: { url } }).expect(201)
  ).body.data;
  for (const schedule of [id, 'same']) {
    await expect(qstash.schedules.get(schedule)).rejects.toMatchObject(apiError(404));
    await qstash.schedules.delete(schedule);
    await expect(qstash.schedules.pause({ schedule })).rejects.toMatchObject(apiError(404));
  }
  await qstash.schedules.create({ scheduleId: 'same', destination: url, cron: YEARLY });
  expect(await qstash.schedules.list()).toHaveLength(1);
  expect((await project.get('/v1/schedules')).body.data.items).toMatchObject([{ id, name: 'v1' }]);
  await expect(qstash.schedules.create({ destination: url, cron: YEARLY })).rejects.toThrow(QstashDailyRatelimitError);
});
