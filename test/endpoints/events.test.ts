import { pruneEndpoints } from '@sendwell/endpoints/store/endpoints/prune';
import { Outbox } from '@sendwell/sdk/index';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import pg from 'pg';
import { clientFor } from '../support/client.ts';
import { dataOf, endpointProject, isSignedWith, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { inTransaction, outboxProject } from '../support/outbox.ts';
import { emptyExpired, passDays, startPartition } from '../support/storage.ts';
import { withSystem } from '../support/system.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

test.concurrent('an event goes, as written and stored once, to the matching endpoints of its own tenant', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  const wanted = { all: ['*'], group: ['invoice.*'], exact: ['a', 'invoice.line.added'] };
  const unwanted = { none: [], prefix: ['invoice', 'invoice.lin.*', 'invoice.line.added.*'] };
  const secrets = {};
  for (const [name, event_types] of Object.entries({ ...wanted, ...unwanted }))
    secrets[`/${name}`] = (await project.endpoint({ url: `${receiver.url}/${name}`, tenant: 'a', event_types })).secret;
  for (const tenant of ['b', null])
    await project.endpoint({ url: `${receiver.url}/${tenant}`, tenant, event_types: ['*'] });

  const data = '{"z":1.0,"2":9007199254740993,"1":"\\u00e9"}';
  const json = `{"type":"invoice.line.added","tenant":"a","metadata":{"m":1},"data": ${data}}`;
  const event = await dataOf(project.post('/v1/events', json).expect(201));
  expect(event).toMatchObject({ type: 'invoice.line.added', tenant: 'a', request_count: 3 });
  await project.listed('status=succeeded&tenant=a&event_type=invoice.line.added&metadata.m=1', 3);
  expect(receiver.arrivals.map(({ url }) => url).sort()).toEqual(['/all', '/exact', '/group']);
  for (const arrival of receiver.arrivals) {
    expect(arrival.text).toBe(`{"type":"invoice.line.added","timestamp":"${event.created_at}","data":${data}}`);
    expect(Object.keys(secrets).filter((url) => isSignedWith(secrets[url], arrival))).toEqual([arrival.url]);
  }
  const stored = 'SELECT sum(length(payload))::int AS bytes FROM record WHERE event_id = $1';
  expect(await system.sql(stored, [event.id])).toEqual([{ bytes: 0 }]);
  const { requests } = await project.read(`/events/${event.id}`);
  const payload = await dataOf((await system.key(project, ['payloads'])).get(`/v1/requests/${requests[0].id}/payload`));
  expect(atob(payload.body_base64)).toBe(receiver.arrivals[0].text);
  await project.post(`/v1/requests/${requests[0].id}/replay`, { url: `${receiver.url}/copy` }).expect(201);
  expect((await receiver.received(4))[3]).toMatchObject({ url: '/copy', text: receiver.arrivals[0].text });

  const untenanted = await project.publish({ data: null });
  expect((await receiver.received(5))[4].url).toBe('/null');
  const idsFor = async (query) => (await project.read(`/events?${query}`)).items.map(({ id }) => id);
  const queries = [
    'tenant=a',
    'type=thing.done',
    `created_after=${event.created_at}`,
    `created_before=${untenanted.created_at}`,
  ];
  expect(await Promise.all(queries.map(idsFor))).toEqual([[event.id], [untenanted.id], [untenanted.id], [event.id]]);
  await system.get(`/v1/events/${event.id}`).expect(404);
});

test.concurrent('an event is retried after any status but 2xx and 410', async () => {
  const project = await endpointProject(system);
  const receiver = await system.receiver(({ index }) => [404, 401, 301, 200][index]);
  await project.endpoint({ url: receiver.url, event_types: ['*'], backoff: { initial_ms: 1 } });
  await project.publish();
  expect(await project.listed('status=succeeded', 1)).toMatchObject([{ attempt_count: 4 }]);
});

test.concurrent('a batch is all or none, each request is charged, and a key makes an event once', async () => {
  const [project, receiver] = [await endpointProject(system, { monthly_requests: 5 }), await system.receiver()];
  for (const path of 'ab') await project.endpoint({ url: `${receiver.url}/${path}`, event_types: ['*'] });
  const keyed = (idempotency_key, data = {}) => ({ type: 'a', data, idempotency_key });
  const batch = (...events) => project.post('/v1/events/batch', { events });
  const first = await project.publish(keyed('k'));
  const { items } = await dataOf(batch(keyed('k'), keyed('l'), keyed('l')));
  expect(items).toEqual([first, items[2], items[1]]);
  await batch(keyed('k', { other: 1 })).expect(409);
  await batch(keyed('m')).expect(429);
  expect(await problemsOf(batch(keyed('n'), { type: 'a' }))).toEqual({ 'events.1.data': ['Required'] });
  expect(await problemsOf(batch(keyed('n', 'x'.repeat(2 ** 20))))).toEqual({ 'events.0.data': ['At most 1 MiB'] });
  expect((await project.read('/events')).items).toHaveLength(2);
  expect((await project.read('/usage')).monthly_requests.used).toBe(4);
});

test.concurrent('a tenant has at most 100 endpoints', async () => {
  const project = await endpointProject(system);
  const input = { url: 'http://127.0.0.1:1', tenant: 't' };
  const { id } = await project.endpoint(input);
  await system.sql(
    `INSERT INTO endpoint SELECT (jsonb_populate_record(e, jsonb_build_object('id', id || n))).*
     FROM endpoint e, generate_series(1, 98) AS n WHERE id = $1`,
    [id],
  );
  const responses = await Promise.all([1, 2, 3].map(() => project.post('/v1/endpoints', input)));
  expect(responses.map(({ status }) => status).sort()).toEqual([201, 422, 422]);
  await project.delete(`/v1/endpoints/${id}`).expect(200);
  await project.endpoint(input);
});

test.concurrent('the relay moves events out of the outbox', async () => {
  const pool = new pg.Pool({ connectionString: system.env.DATABASE_URL, max: 1 });
  const [project, receiver] = [await outboxProject(system, pool), await system.receiver()];
  await clientFor(system.url, project.token).post('/v1/endpoints', { url: receiver.url, event_types: ['*'] });
  const events = [
    { type: 'no good', data: 1 },
    { type: 'a', data: { id: 9007199254740993n } },
  ];
  await inTransaction(pool, (client) => new Outbox(client, project).events.createBatch(events));
  await project.relayUntil(project.drained);
  expect(await project.sql('SELECT refusal FROM outbox')).toEqual([
    { refusal: expect.stringContaining('type: Must be') },
  ]);
  expect((await receiver.received())[0].text).toContain('"data":{"id":9007199254740993}');
  await pool.end();
});

test.concurrent('a payload lives as long as any of its requests, and goes with its project', () =>
  withSystem({}, async (own) => {
    const [project, other, receiver] = [await endpointProject(own), await endpointProject(own), await own.receiver()];
    const drain = async (pruning) => {
      for await (const _ of pruning);
    };
    const stored = async () => (await own.sql('SELECT type FROM event ORDER BY type')).map(({ type }) => type);
    await project.endpoint({ url: receiver.url, event_types: ['done', 'replayed'] });
    const paused = await project.endpoint({ url: receiver.url, event_types: ['waiting'] });
    await project.act(paused, 'pause');
    for (const type of ['done', 'replayed', 'waiting', 'unwanted']) await project.publish({ type });
    await project.listed('status=succeeded', 2);
    await startPartition(own);
    await passDays(own, 2);
    await other.publish({ type: 'other' });
    await project.post('/v1/requests/replay', { filter: { event_type: 'replayed', status: 'succeeded' } }).expect(200);
    await project.listed('status=succeeded', 3);

    const db = own.api.store.db;
    await emptyExpired(db, new Date(Date.now() - 86_400_000));
    expect(await stored()).toEqual(['other', 'replayed', 'waiting']);
    await project.act(paused, 'resume');
    expect(JSON.parse((await receiver.received(4))[3].text).type).toBe('waiting');

    await project.listed('status=delivering', 0);
    await project.delete(`/v1/endpoints/${paused.id}`).expect(200);
    await own.sql(`UPDATE endpoint SET stopped_at = stopped_at - interval '1 hour'`);
    await drain(pruneEndpoints(db, new Date()));
    expect(await own.sql('SELECT id FROM endpoint UNION ALL SELECT name FROM queue')).toHaveLength(1);
    await own.admin.delete(`/v1/admin/projects/${project.id}`).expect(200);
    await drain(purgeDeletedProjects(db));
    expect(await stored()).toEqual(['other']);
  }),
);
