import { once } from 'node:events';
import http from 'node:http';
import { BulkTurns } from '@sendwell/http/bulk/turns';
import { clientFor } from '../support/client.ts';
import { dataOf, endpointProject, startEndpointSystem } from '../support/endpoints.ts';
import { until } from '../support/until.ts';

let system, receiver;
beforeAll(async () => {
  system = await startEndpointSystem();
  receiver = await system.receiver(() => 400);
});
afterAll(() => system.close());

/** A tenant whose endpoint refuses everything, with this many failures. */
async function tenantOf(project, tenant, failures, api = system) {
  const endpoint = await project.endpoint({ url: receiver.url, tenant, event_types: ['*'], max_attempts: 1 });
  const { url } = await dataOf(project.post(`/v1/tenants/${tenant}/portal`));
  const portal = clientFor(`${api.url}/portal/api`, url.split('#token=')[1]);
  const failed = (count) => project.listed(`tenant=${tenant}&status=failed`, count);
  const fail = (count) =>
    dataOf(project.post('/v1/events/batch', { events: Array(count).fill({ type: 'a', data: 1, tenant }) }));
  if (failures > 0) await fail(failures).then(() => failed(failures));
  const recovery = `/endpoints/${endpoint.id}/recover`;
  return { ...portal, endpoint, fail, failed, recovery };
}

const statusesOf = async (count, call) =>
  (await Promise.all(Array.from({ length: count }, call))).map(({ status }) => status).sort((a, b) => a - b);

test.concurrent("a tenant who pauses their endpoint and presses Test cannot use up the project's plan", async () => {
  const project = await endpointProject(system, { monthly_requests: 40 });
  const [eager, other] = [await tenantOf(project, 'eager', 0), await tenantOf(project, 'other', 0)];
  await eager.post(`/endpoints/${eager.endpoint.id}/pause`).expect(200);
  const press = () => eager.post(`/endpoints/${eager.endpoint.id}/test`);
  expect(await statusesOf(45, press)).toEqual([...Array(30).fill(201), ...Array(15).fill(429)]);
  expect((await press()).body.error.message).toBe('Too many tests. Try again in 2 minutes');

  await project.publish({ tenant: 'other' });
  await other.post(`/endpoints/${other.endpoint.id}/test`).expect(201);
  await project.act(eager.endpoint, 'test');
});

test.concurrent('a backlog can always be resent once, but not again and again', async () => {
  const tenant = await tenantOf(await endpointProject(system), 'acme', 40);
  const resend = () => tenant.post(tenant.recovery);
  for (const failures of [80, 120]) {
    expect(await dataOf(resend())).toMatchObject({ resent: 40 });
    await tenant.failed(failures);
  }
  expect((await resend().expect(429)).body.error.message).toMatch(/^Too many resends. Try again in 2\d minutes/);

  await tenant.fail(35);
  await tenant.failed(155);
  expect(await dataOf(resend())).toMatchObject({ resent: 35 });
  await tenant.post(`/endpoints/${tenant.endpoint.id}/test`).expect(201);
});

test.concurrent('one delivery cannot be resent without end', async () => {
  const tenant = await tenantOf(await endpointProject(system), 'acme', 1);
  const [{ id }] = await tenant.failed(1);
  const statuses = await statusesOf(35, () => tenant.post(`/requests/${id}/replay`));
  expect(statuses).toEqual([...Array(30).fill(201), ...Array(5).fill(429)]);
});

test.concurrent("a tenant's counts slow only that tenant, and stop when their caller hangs up", async () => {
  const api = await system.addApi();
  const project = await endpointProject(system);
  const [busy, other] = [await tenantOf(project, 'busy', 1, api), await tenantOf(project, 'other', 1, api)];

  // The busy tenant's lists stand for slow ones: they do not end until they are let go.
  let letGo;
  const slow = new Promise((resolve) => (letGo = resolve));
  let [lists, arrived] = [0, 0];
  const pipeline = api.store.db.pipeline.bind(api.store.db);
  jest.spyOn(api.store.db, 'pipeline').mockImplementation(async (...queries) => {
    if (JSON.stringify(queries).includes(busy.endpoint.id) && ++lists) await slow;
    return pipeline(...queries);
  });
  const run = BulkTurns.prototype.run;
  jest.spyOn(BulkTurns.prototype, 'run').mockImplementation(function (holder, step) {
    if (holder.tenant === 'busy') arrived++;
    return run.call(this, holder, step);
  });

  const count = { dry_run: true };
  const options = { method: 'POST', headers: { authorization: `Bearer ${busy.token}` }, agent: false };
  const calls = Array.from({ length: 12 }, () =>
    http
      .request(`${api.url}/portal/api${busy.recovery}`, options)
      .on('error', () => {})
      .end(JSON.stringify(count)),
  );
  try {
    await until(() => arrived > 12 && lists > 0);
    expect(await dataOf(other.post(other.recovery, count))).toMatchObject({ resent: 1 });
    const operator = clientFor(api.url, project.token);
    await operator.post('/v1/requests/replay', { filter: { tenant: 'other' }, dry_run: true }).expect(200);
    expect(lists).toBe(1);

    // Once the api has closed its side too, it knows that the caller has gone.
    await Promise.all(calls.map(({ socket }) => once(socket.end(), 'close')));
  } finally {
    letGo();
  }
  const listsOfOneCount = async () => {
    const before = lists;
    await busy.post(busy.recovery, count).expect(200);
    return lists - before;
  };
  const [first, second] = [await listsOfOneCount(), await listsOfOneCount()];
  expect(first).toBeLessThan(2 * second);
});
