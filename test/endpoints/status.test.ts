import { readFile } from 'node:fs/promises';
import { dataOf, endpointProject, portalOf, startEndpointSystem } from '../support/endpoints.ts';

let system, receiver;
beforeAll(async () => {
  system = await startEndpointSystem();
  receiver = await system.receiver(({ url }) => Number(url.slice(-3)));
});
afterAll(() => system.close());

/** A tenant's endpoint that answers with the status at the end of its URL. */
async function setUp(status) {
  const project = await endpointProject(system);
  const input = { url: `${receiver.url}/${status}`, tenant: 't', event_types: ['*'], max_attempts: 1 };
  const endpoint = await project.endpoint(input);
  const path = `/endpoints/${endpoint.id}`;
  const set = (columns) => system.sql(`UPDATE endpoint SET ${columns} WHERE id = $1`, [endpoint.id]);
  const fails = async (request?) =>
    project.reaches(await project.send({ endpoint: endpoint.id, ...request }), 'failed');
  /** Its status, once all that came before has been noted. Results are noted in order, so another endpoint shows when. */
  async function settledStatus() {
    for (let round = 0; round < 2; round++) {
      const witness = await project.endpoint({ url: `${receiver.url}/500`, max_attempts: 1 });
      await project.send({ endpoint: witness.id });
      await project.shows(witness, ({ failing_since }) => failing_since);
    }
    return (await project.read(path)).status;
  }
  return { project, endpoint, path, set, fails, settledStatus, portal: await portalOf(system, project, 't') };
}

const ago = (hours) => `now() - interval '${hours} hours'`;

describe('disabling', () => {
  test.concurrent('one failure does not disable an endpoint that last failed long ago', async () => {
    const { set, fails, settledStatus } = await setUp(503);
    await set(`failing_since = ${ago(60 * 24)}`);
    await fails();
    expect(await settledStatus()).toBe('active');
    await set(`exhausted_since = ${ago(60 * 24)}`);
    await fails();
    expect(await settledStatus()).toBe('active');
  });

  test.concurrent('only a real delivery that has used up its attempts counts', async () => {
    const { project, endpoint, set, fails, settledStatus } = await setUp(503);
    await set(`failing_since = ${ago(121)}, exhausted_since = ${ago(121)}`);
    await project.reaches((await project.act(endpoint, 'test')).id, 'failed');
    await fails({ path: '/400' });
    const retried = await project.send({ endpoint: endpoint.id, max_attempts: 2, backoff: { initial_ms: 600_000 } });
    await project.reaches(retried, 'scheduled');
    expect(await settledStatus()).toBe('active');
    await fails();
    await project.shows(endpoint, ({ status }) => status === 'disabled');
  });

  test.concurrent('a success starts the count again', async () => {
    const { project, endpoint, set, fails, settledStatus } = await setUp(503);
    await set(`failing_since = ${ago(121)}, exhausted_since = ${ago(121)}`);
    await project.reaches(await project.send({ endpoint: endpoint.id, path: '/200' }), 'succeeded');
    await fails();
    expect(await settledStatus()).toBe('active');
    await project.shows(endpoint, ({ failing_since }) => Date.parse(failing_since) > Date.now() - 3_600_000);
  });
});

describe('a test', () => {
  test.concurrent('is marked, disables nothing with a 410, and is left out of bulk replays', async () => {
    const { project, endpoint, path, portal, settledStatus } = await setUp(410);
    const { id } = await project.act(endpoint, 'test', { type: 'invoice.paid' });
    await project.reaches(id, 'failed');
    expect(await settledStatus()).toBe('active');
    expect((await project.read(path)).failing_since).toBe(null);
    await project.change(endpoint, { url: `${receiver.url}/500` });
    await project.publish({ tenant: 't' });
    const [real] = await project.listed('tenant=t&status=failed', 2);
    const headerOf = (own) =>
      receiver.arrivals.find(({ headers }) => headers['webhook-id'] === own).headers['sendwell-test'];
    expect([headerOf(real.id), headerOf(id)]).toEqual([undefined, 'true']);
    for (const list of ['/requests', '/events'])
      for (const page of [await project.read(`${list}?tenant=t`), await dataOf(portal.get(list))])
        expect(page.items.map((item) => item.test)).toEqual([false, true]);

    const filter = { endpoint_id: endpoint.id };
    expect(await dataOf(project.post('/v1/requests/replay', { filter, dry_run: true }))).toMatchObject({ count: 1 });
    expect(await dataOf(portal.post(`/endpoints/${endpoint.id}/recover`))).toMatchObject({ resent: 1 });
    await portal.post(`/requests/${id}/replay`).expect(409);
    expect((await project.detail(id)).replays).toEqual([]);
  });

  test.concurrent('fails at once if no token can be had', async () => {
    const { project, endpoint } = await setUp(200);
    const auth = { type: 'oauth2', token_url: `${receiver.url}/401`, client_id: 'a', client_secret: 'b' };
    await project.change(endpoint, { auth });
    const failed = await project.reaches((await project.act(endpoint, 'test')).id, 'failed');
    expect(failed.error_message).toMatch(/No OAuth2 token/);
  });
});

describe('a pause', () => {
  test.concurrent("by the operator outlasts all that the tenant can do, and the tenant's own does not", async () => {
    const { project, endpoint, path, set, portal } = await setUp(200);
    const tenant = (action) => portal.post(`${path}/${action}`);
    expect(await dataOf(tenant('pause'))).toMatchObject({ status: 'paused', paused_by: 'tenant' });
    expect(await dataOf(tenant('resume'))).toMatchObject({ status: 'active', paused_by: null });

    await tenant('pause').expect(200);
    await project.act(endpoint, 'pause');
    await tenant('resume').expect(403, /paused by the sender/);
    expect(await dataOf(tenant('pause'))).toMatchObject({ paused_by: 'operator' });
    await tenant('resume').expect(403);
    await portal.delete(path).expect(403);
    // An attempt that was under way can still get it disabled.
    await set(`status = 'disabled', stopped_at = now()`);
    await tenant('resume').expect(403);
    expect(await project.act(endpoint, 'resume')).toMatchObject({ status: 'active', paused_by: null });
    await portal.delete(path).expect(200);
  });

  test("that 0.2.0 stored is the operator's", async () => {
    const { path, set, portal } = await setUp(200);
    await portal.post(`${path}/pause`).expect(200);
    await set('paused_by = NULL');
    const script = await readFile('prisma/migrations/20270105000021_endpoint_status/migration.sql', 'utf8');
    await system.sql(/^UPDATE[^;]+/m.exec(script)[0]);
    await portal.post(`${path}/resume`).expect(403);
  });
});

test('a change of limits and other fields is one commit', async () => {
  const { project, endpoint } = await setUp(200);
  await project.change(endpoint, { name: 'n', parallelism: 2, ordered: true, rate: { limit: 1, period_seconds: 1 } });
  const writers = await system.sql(
    `SELECT xmin::text FROM endpoint WHERE project_id = $1 UNION ALL SELECT xmin::text FROM queue WHERE project_id = $1`,
    [project.id],
  );
  expect(writers).toEqual([writers[0], writers[0]]);
});
