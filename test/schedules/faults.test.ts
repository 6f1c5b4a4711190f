import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startRedis } from '@sendwell/cli/local/redis';
import { Redis } from 'ioredis';
import { spawnSendwell } from '../support/binary.ts';
import { every, gaps, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let dir, server, redis, system, schedules, receiver;
const processes = [];
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'sendwell-test-'));
  server = await startRedis({ dir, throwaway: true });
  redis = new Redis(server.url).on('error', () => {});
  system = await startSystem({ env: { REDIS_URL: server.url }, deliverers: 0, sweeps: true });
  schedules = schedulesOf(system);
  receiver = await system.receiver();
});
afterEach(async () => {
  await Promise.all(processes.splice(0).map((each) => each.stop('SIGKILL')));
  await system.close();
  redis.disconnect();
  await server.stop();
  await rm(dir, { recursive: true });
});

async function spawnDeliverer() {
  const deliverer = spawnSendwell(['deliverer'], system.env);
  processes.push(deliverer);
  await deliverer.prints(/is ready/);
  return deliverer;
}

async function schedulerIds() {
  const [key] = await redis.keys('*:schedules:repeat');
  return key ? redis.zrange(key, 0, -1) : [];
}

test('each occurrence exists exactly once through kill -9, a restart and a flushed Redis', async () => {
  const [killed, stopped] = await Promise.all([spawnDeliverer(), spawnDeliverer(), spawnDeliverer()]);
  const timings = [every(1), { type: 'cron', expression: '* * * * * *' }];
  const created = await Promise.all(
    Array.from({ length: 20 }, (_, i) =>
      schedules.create({ timing: timings[i % 2], missed_runs: 'all', request: { url: receiver.url } }),
    ),
  );
  const anotherRound = () => receiver.received(receiver.arrivals.length + created.length);

  await receiver.received(1);
  await killed.stop('SIGKILL');
  await anotherRound();
  await redis.flushall();
  await Promise.all([stopped.stop().then(spawnDeliverer), anotherRound()]);
  await until(async () => (await schedulerIds()).includes('* * * * * * in UTC'));
  await anotherRound();

  for (const { id, next_run_at } of created) {
    const { last_run_at } = await schedules.act(id, 'pause');
    const occurrences = await schedules.occurrences(id);
    expect([occurrences[0].scheduled_at, occurrences.at(-1).scheduled_at]).toEqual([next_run_at, last_run_at]);
    expect(new Set(gaps(occurrences))).toEqual(new Set([1000]));
  }
  await until(async () => (await schedulerIds()).length === 0);
});

test('runs, edits, pauses, resumes and deletes all work while Redis is down', async () => {
  await system.addDeliverer();
  const create = (path) => schedules.create({ timing: every(1), request: { url: receiver.url + path, body: 'old' } });
  const [edited, paused, deleted] = await Promise.all(['/edited', '/paused', '/deleted'].map(create));
  await until(async () => (await schedulerIds()).length > 0);
  await server.crash();

  await schedules.patch(edited.id, { request: { body: 'new' } });
  await schedules.act(paused.id, 'pause');
  await system.delete(`/v1/schedules/${deleted.id}`).expect(200);
  const counts = () => Promise.all([paused, deleted].map(async ({ id }) => (await schedules.occurrences(id)).length));
  const before = await counts();
  await until(() => receiver.arrivals.filter(({ text }) => text === '"new"').length >= 2);
  expect(await counts()).toEqual(before);

  const { next_run_at } = await schedules.act(paused.id, 'resume');
  const resumed = await until(async () => (await schedules.occurrences(paused.id))[before[0]]);
  expect(resumed.scheduled_at).toBe(next_run_at);
});
