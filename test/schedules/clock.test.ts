import { HOUR } from '@sendwell/core/time';
import { SteppingClock } from '../../bench/chaos/clock.ts';
import { alertingProject } from '../support/alerts.ts';
import { runSql } from '../support/postgres.ts';
import { every, schedulesOf } from '../support/schedules.ts';
import { startSystem, testEnv } from '../support/system.ts';
import { until } from '../support/until.ts';

async function withSteppingClock(work) {
  const { DATABASE_URL } = await testEnv();
  const clock = new SteppingClock({ query: (text) => runSql(DATABASE_URL, text) });
  await clock.install();
  const system = await startSystem({ env: { DATABASE_URL }, sweeps: true });
  await work(system, clock).finally(system.close);
}

const timesOf = async (system, { id }) =>
  (await system.sql('SELECT occurrence_at FROM record WHERE schedule_id = $1 ORDER BY 1', [id])).map(
    (row) => +row.occurrence_at,
  );
const isAhead = (time) => +new Date(time) > Date.now() + HOUR / 2;

test.concurrent("schedules and alerts go on after the database's clock was 8 hours ahead for a moment", () =>
  withSteppingClock(async (system, clock) => {
    const { project, told } = await alertingProject(system);
    const schedules = schedulesOf(project);
    const { url } = await system.receiver((arrival) => (arrival.url === '/bad' ? 400 : 200));
    const create = (fields) => schedules.create({ timing: every(1), request: { url }, ...fields });
    const ticking = [
      await create({}),
      await create({ missed_runs: 'skip', timing: { type: 'cron', expression: '* * * * * *' } }),
    ];
    const [paused, hourly] = [await create({}), await create({ timing: every(3600), missed_runs: 'skip' })];

    await clock.step(8 * HOUR);
    for (const { id } of [...ticking, paused, hourly])
      await until(async () => Date.parse((await schedules.read(id)).next_run_at) > Date.now() + 7 * HOUR);
    await until(async () => isAhead((await schedules.act(paused.id, 'pause')).last_run_at));
    await until(async () => isAhead((await schedules.patch(paused.id, { name: 'paused' })).updated_at));
    ticking.push(await create({}));
    await project.send({ url: `${url}/bad` });
    await until(() => told('deliveries.failed').length === 1);
    await clock.step(-8 * HOUR);

    const back = Date.now();
    await schedules.act(paused.id, 'resume');
    for (const schedule of [...ticking, paused]) {
      await until(async () => (await timesOf(system, schedule)).filter((at) => at > back && !isAhead(at)).length >= 2);
      expect(isAhead((await schedules.read(schedule.id)).last_run_at)).toBe(false);
    }
    expect((await schedules.read(hourly.id)).next_run_at).toBe(hourly.next_run_at);
    await project.send({ url: `${url}/bad` });
    await until(() => told('deliveries.failed').length === 2);
  }),
);

test.concurrent('a run that was made early is not made again at its true time, and the others are', () =>
  withSteppingClock(async (system, clock) => {
    const schedules = schedulesOf(system);
    const schedule = await schedules.create({ timing: every(3600), request: { url: (await system.receiver()).url } });
    const first = Date.parse(schedule.next_run_at);
    const nextIs = (hours) =>
      until(async () => Date.parse((await schedules.read(schedule.id)).next_run_at) === first + hours * HOUR);
    // The clock is ahead, is put right, and then reaches each run in turn.
    for (const [step, next] of [
      [2.5, 2],
      [-2.5, 0],
    ])
      await clock.step(step * HOUR).then(() => nextIs(next));
    for (const [step, next] of [
      [1.1, 1],
      [1, 2],
      [1, 3],
    ])
      await clock.step(step * HOUR).then(() => nextIs(next));
    expect(await timesOf(system, schedule)).toEqual([first, first + HOUR, first + 2 * HOUR]);
    expect(system.logs.filter(({ level }) => level === 'error')).toEqual([]);
  }),
);

test.concurrent('a clock that is behind for a moment makes up no run from before a schedule existed', () =>
  withSteppingClock(async (system, clock) => {
    const schedules = schedulesOf(system);
    const request = { url: (await system.receiver()).url };
    const schedule = await schedules.create({ timing: every(3600), missed_runs: 'all', request });
    const isAsCreated = async () => (await schedules.read(schedule.id)).next_run_at === schedule.next_run_at;
    await clock.step(-7.5 * HOUR);
    await until(async () => !(await isAsCreated()));
    await clock.step(7.5 * HOUR);
    await until(isAsCreated);
    expect(await timesOf(system, schedule)).toEqual([]);
  }),
);
