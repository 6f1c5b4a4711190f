import { Dispatcher } from '@sendwell/deliverer/dispatch/dispatcher';
import { readChangedCircuits, saveReports } from '@sendwell/store/engine/destination-status';
import {
  closedReceiver,
  destinationOf,
  expectNoErrors,
  QUICK_RETRIES,
  sendMany,
  statusCounts,
  untilCounts,
  untilHealth,
} from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
afterEach(() => expectNoErrors(system));
afterAll(() => system.close());

const sql = { query: (text, values) => system.sql(text.text ?? text, values) };

const attemptsOn = async (ids) =>
  (await system.sql('SELECT count(*)::int FROM delivery_attempt WHERE delivery_id = ANY ($1)', [ids]))[0].count;

/** Every deliverer reads the circuits once a second. */
async function untilAllKnow(project) {
  const text = `
    SELECT FROM deliverer, destination WHERE project_id = $1 AND heartbeat_at > held_since + interval '2.5 s'`;
  await until(async () => (await system.sql(text, [project.id])).length === 3);
}

/** A project with a destination that refuses connections, once it is held. */
async function heldDestination() {
  const [project, down] = [await system.project(), await closedReceiver()];
  // However the three deliverers share these, one of them sees eight fail. They are more than all three start at once,
  // so some are left to hold.
  await sendMany(project, 120, () => ({ url: down.url, max_attempts: 1 }));
  await untilHealth(project, down, 'held');
  await untilAllKnow(project);
  await project.post('/v1/requests/cancel', { all: true }).expect(200);
  return { project, down };
}

const comeBack = (down, respond) => system.receiver(respond, { host: new URL(down.url).hostname, port: down.port });

test.concurrent('held work spends no attempts, and starts slowly when a probe is answered', async () => {
  const { project, down } = await heldDestination();
  const ids = await sendMany(project, 100, () => ({ url: down.url, max_attempts: 1 }));
  const seen = await destinationOf(project, down);
  expect(seen).toMatchObject({ held_since: expect.any(String), last_error: expect.stringContaining('ECONNREFUSED') });
  expect(seen.counts.queued + seen.counts.delivering).toBeGreaterThanOrEqual(100);
  await until(async () => (await destinationOf(project, down)).last_probe_at > seen.last_probe_at);
  expect(await attemptsOn(ids)).toBe(0);

  const rest = latch();
  const receiver = await comeBack(down, ({ index }) => (index === 0 ? 200 : rest));
  await untilHealth(project, down, 'healthy');
  await receiver.received(5);
  // The probe, and then four for each deliverer.
  expect(receiver.arrivals.length).toBeLessThanOrEqual(1 + 3 * 4);
  rest.open(200);
  await until(async () => (await statusCounts(system, project)).succeeded === 100);
  expect(await attemptsOn(ids)).toBe(100);
  expect(await destinationOf(project, down)).toMatchObject({ held_since: null, last_response_status: 200 });
});

test.concurrent("a hold is one project's, and honours expires_at", async () => {
  const { project, down } = await heldDestination();
  const expiring = await project.send({ url: down.url, expires_at: new Date(Date.now() + 300).toISOString() });
  const other = await system.project();
  const tried = await other.reaches(await other.send({ url: down.url, max_attempts: 1 }), 'failed');
  expect(tried.attempt_count).toBe(1);
  expect(await project.reaches(expiring, 'failed')).toMatchObject({ failure_reason: 'expired', attempt_count: 0 });
  await untilHealth(other, down, 'failing');
});

test.concurrent('after six hours, held work makes an ordinary attempt, and younger work stays held', async () => {
  const { project, down } = await heldDestination();
  const request = { url: down.url, max_attempts: 2, backoff: QUICK_RETRIES };
  const [young, ...old] = await sendMany(project, 6, () => request);
  await system.sql(`UPDATE work SET due_at = due_at - interval '361 minutes' WHERE id = ANY ($1)`, [old]);
  await system.sql(`UPDATE work SET due_at = due_at - interval '350 minutes' WHERE id = $1`, [young]);
  // This tells a deliverer where the lane now begins.
  await project.put('/v1/queues/default', {}).expect(200);
  await system.sql(
    `UPDATE destination SET held_since = now() - interval '7 hours', circuit_changed_at = now() WHERE project_id = $1`,
    [project.id],
  );
  await until(async () => (await attemptsOn(old)) === 5);
  // Their retries are held afresh.
  for (const id of old) expect(await project.reaches(id, 'queued')).toMatchObject({ attempt_count: 1 });
  expect(await attemptsOn([young])).toBe(0);
});

test.concurrent('timeouts open the breaker too, and most of the backlog is never tried', async () => {
  const [project, receiver] = [await system.project(), await system.receiver(() => {})];
  await sendMany(project, 300, () => ({ url: receiver.url, timeout_seconds: 1, backoff: QUICK_RETRIES }));
  expect((await untilHealth(project, receiver, 'held')).last_error).toMatch(/Timed out/);
  expect(receiver.arrivals.length).toBeLessThan(150);
  receiver.respond = () => 200;
  await untilCounts(system, project, { succeeded: 300 });
});

test.concurrent('a 500, and the retries of one request, never open it', async () => {
  const [project, down] = [await system.project(), await closedReceiver()];
  const receiver = await system.receiver(() => 500);
  await sendMany(project, 40, () => ({ url: receiver.url, max_attempts: 2, backoff: QUICK_RETRIES }));
  const alone = await project.send({ url: down.url, max_attempts: 30, backoff: QUICK_RETRIES });
  await untilCounts(system, project, { failed: 41 });
  expect(receiver.arrivals).toHaveLength(80);
  expect((await project.detail(alone)).attempt_count).toBe(30);
  expect(await untilHealth(project, receiver, 'failing')).toMatchObject({
    last_response_status: 500,
    last_error: null,
  });
  await untilHealth(project, down, 'failing');
});

test("a failed probe that is reported late does not undo another deliverer's answered one", async () => {
  const project = await system.project();
  const id = { project_id: project.id, origin: 'https://example.com' };
  const refused = { error: 'ECONNREFUSED', isOutage: true };
  const [late, lucky] = [0, 1].map(() => {
    const dispatcher = new Dispatcher(100);
    const destination = dispatcher.destinations.acquire(id);
    const reservation = { lane: { destination } };
    const observe = (claim, observation) => dispatcher.observe({ claim: { id: claim }, reservation }, observation, 0);
    async function sync() {
      await saveReports(sql, dispatcher.destinations.takeReports(0).reports);
      for (const status of await readChangedCircuits(sql)) dispatcher.shareCircuit(status, 0);
    }
    return { destination, observe, sync };
  });
  for (let claim = 0; claim < 8; claim++) late.observe(`req_${claim}`, refused);
  for (const each of [late, lucky]) await each.sync();
  expect(lucky.destination.circuit.isOpen).toBe(true);

  late.observe('req_8', refused);
  lucky.observe('req_9', { status: 200 });
  for (const each of [lucky, late, lucky]) await each.sync();
  expect([late, lucky].map((each) => each.destination.circuit.isOpen)).toEqual([false, false]);
});

test('a last retry is not spent on a host that another deliverer has only just held', async () => {
  const first = latch();
  const [project, receiver] = [await system.project(), await system.receiver(() => first)];
  const id = await project.send({ url: receiver.url, max_attempts: 2, backoff: { initial_ms: 1, max_ms: 1 } });
  await receiver.received(1);
  await saveReports(sql, [{ project_id: project.id, origin: receiver.url, circuit: 'opened' }]);
  first.open(503);
  receiver.respond = () => 200;
  await project.reaches(id, 'succeeded');
  expect(receiver.arrivals[1].at - receiver.arrivals[0].at).toBeGreaterThanOrEqual(1900);
});
