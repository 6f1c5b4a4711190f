import { MIB } from '@sendwell/core/bytes';
import { endpointProject } from '../support/endpoints.ts';
import { expectNoErrors, sendMany, statusCounts, untilCounts, upTo } from '../support/flow.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

// What hangs here hangs for longer than a test may take, so a request that waited behind it would fail the test.
const hanging = (receiver) => ({ url: receiver.url, timeout_seconds: 900 });
const total = (receivers) => receivers.reduce((sum, receiver) => sum + receiver.arrivals.length, 0);

let system;
afterEach(async () => {
  expectNoErrors(system);
  await system.close();
});

test.each([1, 50])('a healthy host is served while more requests than slots hang on %i', async (hosts) => {
  system = await startSystem({ deliverers: 3, env: { SENDWELL_SLOTS: '200' } });
  const stuck = await Promise.all(upTo(hosts).map(() => system.receiver(() => {})));
  await sendMany(system, 1000, (n) => hanging(stuck[n % hosts]), 250);
  await until(() => stuck.every((receiver) => receiver.arrivals.length > 0));
  const healthy = await system.receiver();
  await sendMany(system, 60, () => ({ url: healthy.url }), 3);
  await healthy.received(60);
  expect(total(stuck)).toBeLessThanOrEqual(3 * Math.min(hosts * 16, 100 + hosts));
});

test('a host that was healthy, and then hangs, leaves slots for the others', async () => {
  system = await startSystem({ deliverers: 3, env: { SENDWELL_SLOTS: '40' } });
  const turning = await system.receiver(({ index }) => (index < 200 ? 200 : undefined));
  await sendMany(system, 600, () => hanging(turning), 100);
  await turning.received(230);
  const [other, healthy] = [await system.project(), await system.receiver()];
  for (const client of [system, other]) await sendMany(client, 20, () => ({ url: healthy.url }), 5);
  await healthy.received(40);
});

test("a project's request does not wait for another's backlog at the same destination", async () => {
  system = await startSystem({ deliverers: 0 });
  const [busy, receiver] = [await system.project(), await system.receiver()];
  await sendMany(busy, 2000, () => ({ url: `${receiver.url}/burst` }));
  await system.send({ url: `${receiver.url}/single` });
  await Promise.all(upTo(3).map(() => system.addDeliverer()));
  const single = await until(() => receiver.arrivals.find((arrival) => arrival.url === '/single'));
  expect(single.index).toBeLessThan(1000);
});

test('one deliverer keeps hundreds of attempts in flight to a slow host, once it has answered', async () => {
  system = await startSystem();
  const project = await system.project();
  let round = latch();
  const receiver = await system.receiver(() => round);
  await sendMany(project, 500, () => hanging(receiver));
  let answered = 0;
  for (const inFlight of [16, 64, 256]) {
    await receiver.received(answered + inFlight);
    answered = receiver.arrivals.length;
    const ending = round;
    round = latch();
    ending.open(200);
  }
  round.open(200);
  await untilCounts(system, project, { succeeded: 500 });
});

test('large payloads are bounded in bytes, and others pass them', async () => {
  system = await startSystem();
  const [project, release] = [await system.project(), latch()];
  const [first, second, healthy] = await Promise.all(
    [() => release, () => release, undefined].map((respond) => system.receiver(respond)),
  );
  const raw_body = 'x'.repeat(MIB);
  await sendMany(project, 32, (n) => ({ ...hanging(n < 16 ? first : second), raw_body }), 8);
  await until(() => total([first, second]) >= 24);
  await project.reaches(await project.send({ url: healthy.url, raw_body }), 'succeeded');
  // Each destination's own limit would let all of its 16 start.
  expect((await statusCounts(system, project)).queued).toBeGreaterThan(0);
  release.open(200);
  await untilCounts(system, project, { succeeded: 33 });
});

test("an event's body counts in those bytes for each of its requests, although it is stored once", async () => {
  system = await startSystem();
  const [project, release] = [await endpointProject(system), latch()];
  const [stuck, healthy] = [await system.receiver(() => release), await system.receiver()];
  for (const _ of upTo(2)) await project.endpoint({ ...hanging(stuck), tenant: 'stuck', event_types: ['*'] });
  await project.endpoint({ url: healthy.url, tenant: 'healthy', event_types: ['*'] });
  const data = 'x'.repeat(MIB - 2);
  for (const _ of upTo(16)) await project.publish({ tenant: 'stuck', data });
  // Untried destinations share 32 MiB, of which one tenant's two get a little over half.
  await stuck.received(18);
  await project.publish({ tenant: 'healthy', data });
  await project.listed('status=succeeded', 1);
  // Each endpoint's own limit would let all of its 16 start.
  expect((await statusCounts(system, project)).queued).toBeGreaterThan(0);
  release.open(200);
  await untilCounts(system, project, { succeeded: 33 });
  expect(stuck.arrivals.map(({ text }) => JSON.parse(text).data.length)).toEqual(Array(32).fill(data.length));
});
