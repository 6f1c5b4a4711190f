import { once } from 'node:events';
import net from 'node:net';
import { idFloor } from '@sendwell/core/ids';
import { clientFor } from '../support/client.ts';
import { every, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';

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

/** Passes Postgres's replies on late, so that a reading of its clock is old when it arrives. */
async function startSlowLink(databaseUrl, delayMs) {
  const { port, hostname } = new URL(databaseUrl);
  const server = net.createServer((client) => {
    const upstream = net.connect(Number(port), hostname).on('error', () => client.destroy());
    upstream.on('data', (chunk) => setTimeout(() => client.write(chunk), delayMs));
    client.on('error', () => upstream.destroy()).pipe(upstream);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(new URL(databaseUrl), { port: server.address().port }).href;
}

test('a delay is not cut short by slow replies from Postgres', async () => {
  const api = await system.addApi({ DATABASE_URL: await startSlowLink(system.env.DATABASE_URL, 25) });
  const client = clientFor(api.url, system.env.SENDWELL_API_KEY);
  const { url } = await system.receiver();
  const first = await client.send({ url, delay: '1m' });
  const calls = [
    () => client.send({ url, delay: '5m' }),
    () => client.patch(`/v1/requests/${first}`, { delay: '5m' }).then(() => first),
    async () => (await client.post(`/v2/publish/${url}`, {}).set('upstash-delay', '5m')).body.messageId,
  ];
  for (const call of calls) {
    const [{ now }] = await system.sql('SELECT clock_timestamp() AS now');
    const [{ due_at }] = await system.sql('SELECT due_at FROM work WHERE id = $1', [await call()]);
    expect(due_at - now).toBeGreaterThanOrEqual(5 * MINUTE);
  }
});

test("a retry's wait and its queue's pause are not cut short by slow replies from Postgres", async () => {
  await system.deliverers[0].close();
  await system.addDeliverer({ DATABASE_URL: await startSlowLink(system.env.DATABASE_URL, 25) });
  await system.put('/v1/queues/q', { rate: { limit: 10, period_seconds: 1 } }).expect(200);
  let answeredAt;
  const { url } = await system.receiver(async () => {
    [{ now: answeredAt }] = await system.sql('SELECT clock_timestamp() AS now');
    return { status: 429, headers: { 'retry-after': '300' } };
  });
  const { next_attempt_at } = await system.reaches(await system.send({ url, queue: 'q' }), 'scheduled');
  expect(Date.parse(next_attempt_at) - answeredAt).toBeGreaterThanOrEqual(5 * MINUTE);
  const [pause] = await system.sql('SELECT until FROM lane_pause');
  expect(pause.until - answeredAt).toBeGreaterThanOrEqual(5 * MINUTE);
});
