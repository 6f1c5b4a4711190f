import { randomBytes } from 'node:crypto';
import { clientFor } from '../support/client.ts';
import { latch } from '../support/receiver.ts';
import { age, every, gaps, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const HOUR = 3600;
const errors = (system) => system.logs.filter((line) => line.level === 'error');

describe('with three deliverers', () => {
  let system, schedules;
  beforeAll(async () => {
    system = await startSystem({ deliverers: 3 });
    schedules = schedulesOf(system);
  });
  afterAll(() => system.close());
  afterEach(() => expect(errors(system)).toEqual([]));

  test('two apis that upsert a 1 s schedule 20 times leave one request a tick, never early', async () => {
    const receiver = await system.receiver();
    const apis = [system, clientFor((await system.addApi()).url, system.token)];
    const fields = { name: 'n', key: 'meta', timing: every(1), request: { url: receiver.url, retry: 2 } };
    const upsert = () => Promise.all(Array.from({ length: 10 }, (_, i) => apis[i % 2].post('/v1/schedules', fields)));
    const answers = await upsert();
    await receiver.received(1);
    answers.push(...(await upsert()));
    expect(answers.map(({ status }) => status).toSorted()).toEqual([...Array(19).fill(200), 201]);
    await receiver.received(3);

    const { id, created_at, last_run_at } = await schedules.act(answers[0].body.data.id, 'pause');
    const occurrences = await schedules.occurrences(id);
    expect(new Set(gaps([{ scheduled_at: created_at }, ...occurrences]))).toEqual(new Set([1000]));
    expect(last_run_at).toBe(occurrences.at(-1).scheduled_at);
    const first = await system.reaches(occurrences[0].id, 'succeeded');
    expect(first).toMatchObject({ schedule_id: id, max_attempts: 3 });
    expect(Date.parse(first.started_at)).toBeGreaterThanOrEqual(Date.parse(first.scheduled_at));
  });

  test('the next run has the newest body, after two edits and after a delete and a new create', async () => {
    const receiver = await system.receiver();
    const { id } = await schedules.create({ key: '123', request: { url: receiver.url, body: 'first' } });
    for (const body of ['second', 'third']) await schedules.patch(id, { request: { body } });
    await age(system, id, HOUR);
    await receiver.received(1);
    await system.delete(`/v1/schedules/${id}`).expect(200);
    const again = await schedules.create({ key: '123', request: { url: receiver.url, body: 'fourth' } });
    await age(system, [id, again.id], HOUR);
    expect(await receiver.received(2)).toMatchObject([{ text: '"third"' }, { text: '"fourth"' }]);
  });

  test('overlap: skip passes over runs until the unfinished one ends', async () => {
    const release = latch();
    const receiver = await system.receiver(() => release.then(() => 200));
    const { id } = await schedules.create({ overlap: 'skip', timing: every(1), request: { url: receiver.url } });
    await schedules.reaches(id, 'skipped_overlap');
    await schedules.act(id, 'trigger', 409);
    expect(await schedules.occurrences(id)).toHaveLength(1);
    release.open();
    await receiver.received(2);
    await schedules.act(id, 'pause');
  });

  test("runs past a plan's month are skipped, exactly, and touch no other project", async () => {
    const { url } = await system.receiver();
    const project = await system.project({ monthly_requests: 3 });
    const own = schedulesOf(project);
    const ids = await Promise.all(Array.from({ length: 5 }, async () => (await own.create({ request: { url } })).id));
    const other = await schedules.create({ request: { url } });
    await age(system, [...ids, other.id], HOUR);
    const outcomes = () => Promise.all(ids.map(async (id) => (await own.read(id)).last_run_outcome));
    await until(async () => (await outcomes()).every(Boolean));
    expect((await outcomes()).toSorted()).toEqual([
      ...Array(3).fill('enqueued'),
      ...Array(2).fill('skipped_usage_limit'),
    ]);
    await schedules.reaches(other.id, 'enqueued');
    const { body } = await project.post(`/v1/schedules/${ids[0]}/trigger`).expect(429);
    expect(body.error.details).toMatchObject({ resource: 'monthly_requests', used: 3, limit: 3 });
  });

  test('a dedupe key refreshes the live request, and never redirects one', async () => {
    const [receiver, elsewhere] = [await system.receiver(), await system.receiver()];
    const live = await system.send({ url: receiver.url, dedupe_key: 'digest', delay: '1h', body: 'old' });
    const stray = await schedules.create({ request: { url: elsewhere.url, dedupe_key: 'digest' } });
    await age(system, stray.id, HOUR);
    await schedules.reaches(stray.id, 'skipped_unresolvable');
    const { id } = await schedules.create({ request: { url: receiver.url, dedupe_key: 'digest', body: 'new' } });
    await age(system, id, HOUR);
    expect(await receiver.received()).toMatchObject([{ text: '"new"', headers: { 'sendwell-request-id': live } }]);
  });
});

describe('after an outage', () => {
  let system, schedules, request;
  beforeEach(async () => {
    system = await startSystem({ deliverers: 0, sweeps: true });
    schedules = schedulesOf(system);
    request = { url: (await system.receiver()).url };
  });
  afterEach(() => system.close());

  const caughtUp = () =>
    until(async () => (await system.sql('SELECT FROM schedule WHERE next_run_at <= now()')).length === 0);
  const made = async (id) =>
    (await system.sql('SELECT scheduled_at FROM delivery WHERE schedule_id = $1 ORDER BY 1', [id])).map((row) =>
      row.scheduled_at.getTime(),
    );

  test('each policy does what it says, and paused time is not caught up', async () => {
    const create = (missed_runs, more) => schedules.create({ missed_runs, request, ...more });
    const [latest, all, skip, paused] = await Promise.all([null, 'all', 'skip', 'all'].map((each) => create(each)));
    const deduped = await create('all', { request: { ...request, dedupe_key: 'one' } });
    await schedules.act(paused.id, 'pause');
    await age(system, [latest.id, all.id, skip.id, paused.id, deduped.id], 3 * HOUR + 10);
    await schedules.act(paused.id, 'resume');
    await Promise.all([system.addDeliverer(), system.addDeliverer()]);
    await caughtUp();

    const planned = ({ created_at }, hoursAgo) => Date.parse(created_at) - (10 + hoursAgo * HOUR) * 1000;
    expect(await made(latest.id)).toEqual([planned(latest, 0)]);
    expect(await made(all.id)).toEqual([planned(all, 2), planned(all, 1), planned(all, 0)]);
    expect(await made(deduped.id)).toEqual([planned(deduped, 0)]);
    for (const each of [skip, paused]) {
      expect(await made(each.id)).toEqual([]);
      expect(Date.parse((await schedules.read(each.id)).next_run_at)).toBe(planned(each, -1));
    }
    expect(errors(system)).toEqual([]);
  });

  test('all makes up for the latest 1,000 runs, also across batches', async () => {
    // This one is due longer, so it takes the first place of the batch and the other's last run does not fit.
    const ahead = await schedules.create({ request });
    const many = await schedules.create({ missed_runs: 'all', request });
    await age(system, ahead.id, 2000 * HOUR);
    await age(system, many.id, 1500 * HOUR);
    await system.sql(`INSERT INTO queue (project_id, name, paused) SELECT id, 'default', true FROM project`);
    await system.addDeliverer();
    await caughtUp();
    const hours = (await made(many.id)).map((at) => (Date.parse(many.created_at) - at) / (HOUR * 1000));
    expect(hours).toEqual(Array.from({ length: 1000 }, (_, i) => 999 - i));
  });

  test('a damaged schedule, or one under an unknown key, waits and holds up no other', async () => {
    const keys = `${randomBytes(32).toString('base64')},${system.env.SENDWELL_ENCRYPTION_KEY}`;
    const newer = clientFor((await system.addApi({ SENDWELL_ENCRYPTION_KEY: keys })).url, system.token);
    const locked = await schedulesOf(newer).create({ request });
    const [damaged, sound] = [await schedules.create({ request }), await schedules.create({ request })];
    await system.sql(`UPDATE schedule SET template = template || 'x' WHERE id = $1`, [damaged.id]);
    await age(system, [locked.id, damaged.id, sound.id], HOUR);
    await system.addDeliverer();
    await schedules.reaches(sound.id, 'enqueued');
    expect(errors(system)).toMatchObject([{ schedule_id: damaged.id }]);
    expect(await made(locked.id)).toEqual([]);
    await system.addDeliverer({ SENDWELL_ENCRYPTION_KEY: keys });
    await schedulesOf(newer).reaches(locked.id, 'enqueued');
  });
});
