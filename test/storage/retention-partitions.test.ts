import { randomBytes } from 'node:crypto';
import { loadSettings } from '@sendwell/core/settings';
import { DAY } from '@sendwell/core/time';
import { eventTable } from '@sendwell/endpoints/store/events/retention';
import { Database } from '@sendwell/store/db/sql';
import { reseal } from '@sendwell/store/encryption/reseal';
import { openStore } from '@sendwell/store/open';
import { emptyExpiredPartitions, rotatePartitions, trimLongPartitions } from '@sendwell/store/retention/partitions';
import { clientFor } from '../support/client.ts';
import { endpointProject } from '../support/endpoints.ts';
import { jobsProject } from '../support/jobs.ts';
import { holdTransaction } from '../support/postgres.ts';
import { latch } from '../support/receiver.ts';
import { emptyExpired, markFailed, passDays, startPartition } from '../support/storage.ts';
import { withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const RETENTION_MS = 30 * DAY;
const LATER = { url: 'http://127.0.0.1/never', delay: '3000d' };

/** A test with a system of its own. `round` runs retention once and gives the lanes that it woke. `drop` runs it to the end. */
const scenario = (name, options, work) =>
  test.concurrent(name, () =>
    withSystem(options, async (system) => {
      const db = new Database(system.env.DATABASE_URL, { size: 1 });
      const cutoff = (retentionMs = RETENTION_MS) => new Date(Date.now() - retentionMs);
      const drop = (retentionMs?) => emptyExpired(db, cutoff(retentionMs));
      async function round() {
        const lanes = [];
        const wake = (wakeups) => lanes.push(...(wakeups.lanes ?? []));
        for await (const _ of emptyExpiredPartitions(db, [eventTable], cutoff(), wake));
        return lanes;
      }
      const partitions = async () =>
        (await db.query('SELECT number FROM partition WHERE started_at IS NOT NULL ORDER BY started_at')).map(
          (row) => row.number,
        );
      const placed = async () =>
        Object.fromEntries(
          (await db.query('SELECT id, partition FROM delivery')).map((row) => [row.id, row.partition]),
        );
      await work({ system, db, cutoff, round, drop, partitions, placed }).finally(() => db.close());
      expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
    }),
  );

const idsIn = async (client, path) => (await client.get(path).expect(200)).body.data.items.map((item) => item.id);

scenario('a new partition starts after a sixth of the period', { deliverers: 0 }, async (rig) => {
  const { system, db, partitions, placed } = rig;
  const rotate = () => rotatePartitions(db, RETENTION_MS);
  await passDays(system, 4.9);
  await rotate();
  expect(await partitions()).toEqual([1]);

  const before = await system.send(LATER);
  await passDays(system, 0.2);
  await rotate();
  await rotate();
  const after = await system.send(LATER);
  expect(await partitions()).toEqual([1, 2]);
  expect(await placed()).toEqual({ [before]: 1, [after]: 2 });

  const indexes = await db.query(
    `SELECT count(*) FROM pg_indexes WHERE tablename ~ '^(record|outcome|attempt)(_|$)' GROUP BY substring(tablename FROM '\\d+')`,
  );
  expect(indexes).toEqual(Array(9).fill(indexes[0]));
});

scenario('history is hidden on time, and emptied with its partition', { deliverers: 0 }, async (rig) => {
  const { system, db, drop, partitions, placed } = rig;
  const old = await system.send(LATER);
  await markFailed(system, [old]);
  await passDays(system, 5);
  await startPartition(system);
  const recent = await system.send(LATER);
  await markFailed(system, [recent]);

  await passDays(system, 29.9);
  await drop();
  expect(await placed()).toEqual({ [old]: 1, [recent]: 2 });
  await system.get(`/v1/requests/${old}`).expect(404);
  await system.get(`/v1/requests/${recent}`).expect(200);

  await passDays(system, 0.2);
  await drop();
  expect(await placed()).toEqual({ [recent]: 2 });
  expect(await db.query(`SELECT pg_relation_size('record_1') + pg_relation_size('outcome_1') AS bytes`)).toEqual([
    { bytes: 0 },
  ]);

  await passDays(system, 1000);
  await drop();
  expect(await partitions()).toEqual([2]);
});

scenario('delayed, running and late work outlives its partition, with its attempts', {}, async (rig) => {
  const { system, drop, partitions } = rig;
  const answer = latch();
  const receiver = await system.receiver(async ({ url, headers }) => {
    if (url !== '/gone' && headers['sendwell-attempt'] === '1') return 500;
    if (url === '/running') await answer;
    return 200;
  });
  const backoff = { initial_ms: 3_600_000, max_ms: 3_600_000 };
  const send = (name, more?) => system.send({ url: `${receiver.url}/${name}`, body: name, backoff, ...more });
  const move = (id, delay) => system.patch(`/v1/requests/${id}`, { delay }).expect(200);
  await system.reaches(await send('gone'), 'succeeded');
  const [delayed, running, late] = [
    await send('delayed'),
    await send('running', { concurrency_key: 'k' }),
    await send('late'),
  ];
  await until(async () => (await system.sql(`SELECT FROM work WHERE attempts_made = 1`)).length === 3);
  await Promise.all([move(delayed, '3000d'), move(running, 0)]);
  await system.reaches(running, 'delivering');
  const blocked = await send('blocked', { concurrency_key: 'k', max_attempts: 1 });
  await until(async () => (await system.sql(`SELECT FROM work WHERE status = 'blocked'`)).length === 1);

  await startPartition(system);
  await passDays(system, 2);
  await move(late, 0);
  await system.reaches(late, 'succeeded');
  await startPartition(system);
  await passDays(system, 2);
  // Ids do not age, so the lists' own cutoff has to stay before the earliest time of creation.
  await drop(3 * DAY);
  expect(await partitions()).toEqual([2, 3]);
  // Finished work goes to the partition of the time when it finished, so that it is not kept any longer for the move.
  expect(await rig.placed()).toEqual({ [delayed]: 3, [running]: 3, [blocked]: 3, [late]: 2 });

  answer.open();
  await move(delayed, 0);
  for (const id of [delayed, running, late]) {
    const { attempts } = await system.reaches(id, 'succeeded');
    expect(attempts.map((attempt) => attempt.response_status_code)).toEqual([500, 200]);
  }
  await system.reaches(blocked, 'failed');
  expect(receiver.arrivals.filter((each) => each.url === '/delayed').map((each) => each.text)).toEqual([
    '"delayed"',
    '"delayed"',
  ]);
  expect(await idsIn(system, '/v1/requests')).toEqual([blocked, late, running, delayed]);
  expect(await idsIn(system, '/v1/requests?status=succeeded&queue=default')).toEqual([late, running, delayed]);
});

scenario(
  'a move takes many steps, wakes due work, and leaves a locked row for later',
  { deliverers: 0 },
  async (rig) => {
    const { system, drop, partitions, placed } = rig;
    const receiver = await system.receiver();
    await system.post('/v1/requests/batch', { requests: Array.from({ length: 450 }, () => LATER) }).expect(201);
    const [locked, due] = [await system.send(LATER), await system.send({ url: receiver.url })];
    await startPartition(system);
    await passDays(system, 31);

    const release = await holdTransaction(
      system.env.DATABASE_URL,
      `SELECT FROM work WHERE id = '${locked}' FOR UPDATE`,
    );
    expect(await rig.round()).toMatchObject([{ origin: receiver.url }]);
    expect(Object.entries(await placed()).filter(([, partition]) => partition === 1)).toEqual([[locked, 1]]);
    await release();
    await drop();
    expect(await partitions()).toEqual([2]);
    expect(Object.keys(await placed())).toHaveLength(452);
    await system.addDeliverer();
    await system.reaches(due, 'succeeded');
  },
);

scenario('jobs stay while their chain is live, and a revived job stays too', {}, async (rig) => {
  const { system, drop, partitions, placed } = rig;
  const answer = latch();
  let status = 410;
  const jobs = await jobsProject(system, async ({ text }) => (text.includes('dies') ? status : 200));
  const [parent, ended] = [await jobs.enqueue(), await jobs.enqueue()];
  const dead = await jobs.enqueue({ request: { body: 'dies' } });
  await Promise.all([jobs.reaches(parent, 'succeeded'), jobs.reaches(ended, 'succeeded'), jobs.reaches(dead, 'dead')]);
  await startPartition(system);
  const child = (await jobs.spawn(parent, { delay_ms: DAY }).expect(201)).body.data.job;

  await passDays(system, 29);
  status = answer.then(() => 200);
  await jobs.post(`/v1/jobs/${dead.id}/retry`).expect(200);
  await passDays(system, 2);
  await drop();
  expect(await partitions()).toEqual([2]);
  expect(await placed()).toEqual({ [parent.id]: 2, [child.id]: 2, [dead.id]: 2 });
  answer.open();
  await jobs.reaches(dead, 'succeeded');
  expect((await jobs.read(dead.id)).attempts).toHaveLength(2);
  expect(await idsIn(jobs, '/v1/jobs')).toEqual([child.id, dead.id]);

  await jobs.post(`/v1/jobs/${child.id}/cancel`).expect(200);
  await startPartition(system);
  await passDays(system, 31);
  await drop();
  expect(await placed()).toEqual({});
});

scenario(
  'retention gives way to a backup and to vacuum, and keeps nobody waiting meanwhile',
  { deliverers: 0 },
  async (rig) => {
    const { system, drop, partitions } = rig;
    await startPartition(system);
    await passDays(system, 31);
    const url = system.env.DATABASE_URL;
    const endBackup = await holdTransaction(url, 'LOCK record, outcome, attempt IN ACCESS SHARE MODE');
    // This fails if TRUNCATE is waiting for its lock, because every later statement then queues behind it.
    const read = () => system.sql('BEGIN; LOCK record IN ACCESS SHARE MODE NOWAIT; COMMIT');
    let isDone = false;
    const dropping = rig.round().finally(() => (isDone = true));
    await until(() =>
      read().then(
        () => isDone,
        (error) => ({ error }),
      ),
    ).then((result) => expect(result).toBe(true));
    await dropping;
    await endBackup();

    const endVacuum = await holdTransaction(url, 'LOCK attempt_1 IN SHARE UPDATE EXCLUSIVE MODE');
    await rig.round();
    expect(await partitions()).toEqual([1, 2]);
    await endVacuum();
    await drop();
    expect(await partitions()).toEqual([2]);
  },
);

scenario(
  'the ring goes round, and a deliverer that lags does not empty a reused partition',
  { deliverers: 0 },
  async (rig) => {
    const { system, db, cutoff, drop, partitions, placed } = rig;
    const waiting = await system.send(LATER);
    await startPartition(system);
    await passDays(system, 31);
    const lagging = emptyExpiredPartitions(db, [eventTable], cutoff(), () => {});
    await lagging.next();
    await drop();
    await rotatePartitions(db, RETENTION_MS);
    const [fresh, finished] = [await system.send(LATER), await system.send(LATER)];
    await markFailed(system, [finished]);
    for await (const _ of lagging);
    expect(await partitions()).toEqual([2, 1]);
    expect(await placed()).toEqual({ [waiting]: 2, [fresh]: 1, [finished]: 1 });

    await passDays(system, 31);
    await drop();
    expect(await partitions()).toEqual([1]);
    expect(await placed()).toEqual({ [waiting]: 1, [fresh]: 1, [finished]: 1 });
  },
);

scenario('history leaves the disk on time although the ring is full', {}, async (rig) => {
  const { system, db, cutoff, drop, partitions, placed } = rig;
  const trim = async () => {
    for await (const _ of trimLongPartitions(db, [eventTable], cutoff(), RETENTION_MS));
  };
  for (let more = 0; more < 7; more++) await startPartition(system);
  const [project, jobs] = [await endpointProject(system), await jobsProject(system, () => 200)];
  const paused = await project.endpoint({ url: (await system.receiver()).url, event_types: ['waiting'] });
  await project.act(paused, 'pause');
  for (const type of ['waiting', 'unwanted']) await project.publish({ type });
  const parent = await jobs.enqueue();
  await jobs.reaches(parent, 'succeeded');
  await jobs.spawn(parent, { delay_ms: DAY }).expect(201);
  const [old, late] = [await system.send(LATER), await system.send(LATER)];
  await markFailed(system, [old]);
  await passDays(system, 20);
  await markFailed(system, [late]);
  await rotatePartitions(db, RETENTION_MS);
  expect(await partitions()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  const { [old]: _, ...kept } = await placed();

  await passDays(system, 15);
  await drop();
  await trim();
  expect(await placed()).toEqual({ ...kept, [old]: 8 });
  await passDays(system, 0.1);
  await system.sql(`UPDATE event SET created_at = created_at - interval '35.1 days'`);
  await trim();
  expect(await placed()).toEqual(kept);
  expect(await system.sql('SELECT id FROM record WHERE id = $1', [old])).toEqual([]);
  expect(await system.sql('SELECT type FROM event')).toEqual([{ type: 'waiting' }]);
  expect(await system.sql(`SELECT FROM partition WHERE started_at < now() - interval '35 days'`)).toEqual([]);
});

const [OLD_KEY, NEW_KEY] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];

scenario(
  'reseal reaches every partition',
  { deliverers: 0, env: { SENDWELL_ENCRYPTION_KEY: OLD_KEY } },
  async ({ system }) => {
    const receiver = await system.receiver();
    const ids = [];
    for (const body of [1, 2, 3]) {
      ids.push(await system.send({ url: receiver.url, body }));
      await startPartition(system);
    }
    await markFailed(system, [ids[0]]);
    await system.api.close();

    const settings = loadSettings({ ...system.env, SENDWELL_ENCRYPTION_KEY: `${NEW_KEY},${OLD_KEY}` });
    const store = await openStore(settings);
    // The stopped api's sessions may take a moment to end, and until then its key counts as in use.
    expect((await until(() => reseal(store)).finally(() => store.close())).retired).toHaveLength(1);

    const api = await system.addApi({ SENDWELL_ENCRYPTION_KEY: NEW_KEY });
    await system.addDeliverer({ SENDWELL_ENCRYPTION_KEY: NEW_KEY });
    await clientFor(api.url, system.token).post(`/v1/requests/${ids[0]}/replay`).expect(201);
    expect((await receiver.received(3)).map((arrival) => arrival.text).sort()).toEqual(['1', '2', '3']);
  },
);
