import { KB, MIB } from '@sendwell/core/bytes';
import { scanLanes } from '@sendwell/store/engine/lane-heads';
import { endpointProject, startEndpointSystem } from '../support/endpoints.ts';
import { expectNoErrors, upTo } from '../support/flow.ts';
import { until } from '../support/until.ts';

let system;
afterEach(async () => {
  expectNoErrors(system);
  await system.close();
});

/** A tenant whose endpoints each answer once, and from then on take longer than a test may. */
async function slowTenant(endpoints) {
  const project = await endpointProject(system);
  const slow = await system.receiver(({ index }) => (index < endpoints ? 200 : undefined));
  const input = { url: slow.url, tenant: 'slow', event_types: ['*'], timeout_seconds: 900 };
  await Promise.all(upTo(endpoints).map(() => project.endpoint(input)));
  await project.publish({ tenant: 'slow' });
  await project.listed('status=succeeded', endpoints);
  return { project, holds: (count) => until(() => slow.arrivals.length >= endpoints + count) };
}

/** Each of these is held open, so they all arrive only if there is room for them at once. */
async function expectOthersServed(project, bytes) {
  const [other, healthy] = [await system.project(), await system.receiver(() => {})];
  const [data, to] = ['x'.repeat(bytes), { url: healthy.url, timeout_seconds: 900 }];
  await project.endpoint({ ...to, tenant: 'healthy', event_types: ['*'] });
  for (const _ of upTo(3)) {
    await project.publish({ tenant: 'healthy', data });
    await other.send({ ...to, raw_body: data });
  }
  await healthy.received(6);
}

test("a slow tenant's events of 1 MB keep no other tenant or project waiting", async () => {
  system = await startEndpointSystem();
  const { project, holds } = await slowTenant(20);
  for (const _ of upTo(4)) await project.publish({ tenant: 'slow', data: 'x'.repeat(MIB - 2) });
  await holds(40);
  await expectOthersServed(project, 30 * KB);
});

test("a slow tenant's small events leave slots for the other tenants", async () => {
  system = await startEndpointSystem({ env: { SENDWELL_SLOTS: '60' } });
  const { project, holds } = await slowTenant(20);
  for (const _ of upTo(4)) await project.publish({ tenant: 'slow' });
  await holds(45);
  await expectOthersServed(project, 10);
});

test('a lane that is found in Postgres names its tenant', async () => {
  system = await startEndpointSystem({ deliverers: 0 });
  const [project, { url }] = [await endpointProject(system), await system.receiver()];
  await project.send({ url });
  for (const tenant of ['acme', null]) await project.send({ endpoint: (await project.endpoint({ url, tenant })).id });
  const heads = await scanLanes({ query: ({ text }, values) => system.sql(text, values) }, undefined, 10);
  expect(heads.map(({ tenant }) => tenant).sort()).toEqual(['acme', null, null]);
});
