// What a support desk asks: a search, the stats, and who used a link.
import { clientFor } from '../support/client.ts';
import { dataOf, endpointProject, portalOf, startEndpointSystem } from '../support/endpoints.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startEndpointSystem()));
afterAll(() => system.close());

const search = (client, q, more = '') => dataOf(client.get(`/v1/events?q=${encodeURIComponent(q)}${more}`));

test.concurrent('a search finds text in any case or spelling, or an id, and is audited without its text', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  await project.endpoint({ url: receiver.url, tenant: 'acme', event_types: ['*'] });
  const written = `{"type":"a","tenant":"acme","data":{"pad":"${'x'.repeat(300)}","id":"IN_42","who":"Zo\\u00eb a\\/b (c)"}}`;
  const { id } = await dataOf(project.post('/v1/events', written).type('json'));
  await project.publish({ tenant: 'acme', data: 'in_43' });
  const [, request] = await project.listed('status=succeeded', 2);
  await project.get('/v1/events?q=in_42').expect(403);

  const reader = await system.key(project, ['read', 'payloads']);
  for (const q of ['in_42', ' zoë a/b (c', id, request.id])
    expect(await search(reader, q)).toMatchObject({ items: [{ id, result: 'succeeded' }], next_cursor: null });
  expect((await search(reader, 'in_42')).items[0].preview).toMatch(/^….*"id":"IN_42"/);
  expect((await search(reader, 'timestamp')).items).toEqual([]);
  expect((await project.read('/events')).items[0]).not.toHaveProperty('preview');
  const { items } = await project.read(`/audit?actor_id=${reader.keyId}`);
  expect(items).toMatchObject([{ action: 'listEvents' }]);
  expect(JSON.stringify(items)).not.toContain('in_42');
});

test.concurrent('a page of a search is bounded, and its cursor misses nothing', async () => {
  const project = await endpointProject(system);
  const reader = await system.key(project, ['read', 'payloads']);
  await project.publish({ data: 'needle' });
  const events = Array(1000).fill({ type: 'a', data: 'hay' });
  for (const _ of [1, 2]) await project.post('/v1/events/batch', { events }).expect(201);
  const first = await search(reader, 'needle');
  expect(first).toEqual({ items: [], next_cursor: expect.any(String) });
  expect(await search(reader, 'needle', `&cursor=${first.next_cursor}`)).toMatchObject({
    items: [{ result: null }],
    next_cursor: null,
  });
  const two = await search(reader, 'hay', '&limit=2');
  expect(two.next_cursor).toBe(two.items[1].id);
});

test.concurrent('stats count each delivery and attempt once, by tenant, endpoint and project', async () => {
  const project = await endpointProject(system);
  const receiver = await system.receiver(({ url }) => (url === '/bad' ? 500 : 200));
  const subscribe = (tenant, path) =>
    project.endpoint({
      url: receiver.url + path,
      tenant,
      key: tenant + path,
      event_types: ['*'],
      max_attempts: 2,
      backoff: { initial_ms: 1 },
    });
  await Promise.all([subscribe('a', '/good'), subscribe('a', '/bad'), subscribe('b', '/good')]);
  for (const tenant of ['a', 'a', 'b']) await project.publish({ tenant });
  await project.send({ url: receiver.url, tenant: 'b' });
  await project.send({ url: receiver.url });
  await project.send({ url: receiver.url, delay: '1d' });

  const COUNTS = ['accepted', 'succeeded', 'failed', 'attempts'];
  // Steps are added up, since the test may run across the end of one.
  const total = (items) => COUNTS.map((name) => items.reduce((sum, item) => sum + item[name], 0));
  const totalOf = async (query) => total((await project.read(`/stats?${query}`)).items);
  await until(async () => (await totalOf('')).join() === '8,5,2,9');
  for (const step of ['hour', 'day', 'MONTH']) expect(await totalOf(`step=${step}&tenant=a`)).toEqual([4, 2, 2, 6]);
  expect(await totalOf('endpoint_id=a/bad')).toEqual([2, 0, 2, 4]);
  expect(await totalOf('to=2020-01-01T00:00:00Z')).toEqual([0, 0, 0, 0]);

  const paged = [];
  for (let cursor = ''; cursor !== undefined;) {
    const page = await project.read(`/stats?step=month&group_by=tenant&limit=2${cursor}`);
    paged.push(...page.items);
    cursor = page.next_cursor ? `&cursor=${page.next_cursor}` : undefined;
  }
  const ofTenant = (name) => total(paged.filter(({ tenant }) => tenant === name));
  expect([null, 'a', 'b'].map(ofTenant)).toEqual([
    [2, 1, 0, 1],
    [4, 2, 2, 6],
    [2, 2, 0, 2],
  ]);
  expect(paged[0].start).toMatch(/-01T00:00:00.000Z$/);
  expect(total((await dataOf((await portalOf(system, project, 'b')).get('/stats'))).items)).toEqual([2, 2, 0, 2]);
  await project.get('/v1/stats?cursor=abc').expect(422);
});

test.concurrent('a link can be read-only, ends with its key or on request, and the audit names it', async () => {
  const project = await endpointProject(system);
  const endpoint = await project.endpoint({ url: 'http://127.0.0.1:9/', tenant: 'acme' });
  const event = await project.publish({ tenant: 'acme' });
  const key = await system.key(project, ['manage', 'payloads']);
  async function linkBy(maker, body?, tenant = 'acme') {
    const link = await dataOf(maker.post(`/v1/tenants/${tenant}/portal`, body));
    return { ...link, ...clientFor(`${system.url}/portal/api`, link.url.split('#token=')[1]) };
  }
  const [reading, ofKey, other] = [
    await linkBy(project, { read_only: true, expires_in: '30d' }),
    await linkBy(key),
    await linkBy(project, {}, 'other'),
  ];
  expect(Date.parse(reading.expires_at) - Date.now()).toBeGreaterThan(29 * 86_400_000);
  await project.post('/v1/tenants/acme/portal', { expires_in: '31d' }).expect(422);
  await reading.get(`/events/${event.id}/payload`).expect(200);
  await reading.get(`/endpoints/${endpoint.id}/secret`).expect(403);
  await reading.patch(`/endpoints/${endpoint.id}`, { name: 'x' }).expect(403);
  await ofKey.patch(`/endpoints/${endpoint.id}`, { name: 'x' }).expect(200);
  expect((await project.read('/audit?actor_id=acme')).items).toMatchObject([
    { action: 'updateEndpoint', details: { link_id: ofKey.id } },
    { action: 'getEventPayload', resource_id: event.id, details: { link_id: reading.id } },
  ]);

  await system.admin.delete(`/v1/admin/projects/${project.id}/keys/${key.keyId}`).expect(200);
  await ofKey.get('/endpoints').expect(401);
  await reading.get('/endpoints').expect(200);
  await project.delete('/v1/tenants/acme/portal').expect(200);
  await reading.get('/endpoints').expect(401);
  await other.get('/endpoints').expect(200);
});
