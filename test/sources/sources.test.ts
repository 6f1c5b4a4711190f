import { randomBytes } from 'node:crypto';
import { cliFor } from '../support/cli.ts';
import { clientFor } from '../support/client.ts';
import { dataOf, endpointProject, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { addSource, fromGitHub, fromStripe, SECRET, stripeEventOf } from '../support/sources.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

const setUp = async (scheme, respond?) => {
  const [project, receiver] = [await endpointProject(system), await system.receiver(respond)];
  return { project, receiver, source: await addSource(project, scheme, receiver) };
};
const keyWith = async ({ id }, ...scopes) =>
  clientFor(system.url, (await dataOf(system.admin.post(`/v1/admin/projects/${id}/keys`, { scopes }))).api_key);
const idsOf = (arrivals) => arrivals.map((each) => stripeEventOf(each).id);

test.concurrent(
  "the endpoint gets the call as it came, without credentials or headers that are not the caller's to set",
  async () => {
    const { project, receiver, source } = await setUp('none');
    await project.change(source.endpoint, { url: `${receiver.url}/hook?ours=1`, headers: { 'X-Key': 'ours' } });
    const dropped = { cookie: 'a', authorization: 'b', 'x-forwarded-for': 'c', 'sendwell-test': 'true' };
    const headers = {
      ...dropped,
      'content-type': 'application/xml',
      'x-shop': 'é',
      'x-key': 'theirs',
      'sendwell-attempt': '9',
    };
    const body = Buffer.concat([Buffer.from('[\n'), randomBytes(100)]);
    await source.call({ method: 'PUT', query: '?secret=in-the-query', headers, body });
    const [arrival] = await receiver.received();
    expect(arrival).toMatchObject({ method: 'PUT', url: '/hook?ours=1&secret=in-the-query', body });
    expect(arrival.headers).toMatchObject({
      'content-type': 'application/xml',
      'x-shop': 'é',
      'x-key': 'ours',
      'sendwell-attempt': '1',
    });
    expect(Object.keys(dropped).filter((name) => name in arrival.headers)).toEqual([]);

    const [request] = await project.listed('status=succeeded', 1);
    const [event] = (await project.read('/events')).items;
    expect(arrival.headers['sendwell-received-at']).toBe(event.created_at);
    expect(JSON.stringify([request, event])).not.toContain('in-the-query');
    const support = await keyWith(project, 'read', 'payloads');
    for (const path of [`requests/${request.id}`, `events/${event.id}`]) {
      const payload = await dataOf(support.get(`/v1/${path}/payload`));
      expect(payload).toMatchObject({ content_type: 'application/xml', body_base64: body.toString('base64') });
    }
    expect((await dataOf(support.get('/v1/sources/provider'))).url).toBeNull();
  },
);

test.concurrent(
  "a source's endpoint gets no other events, and nothing else is signed in the provider's name",
  async () => {
    const { project, receiver, source } = await setUp('stripe');
    const plain = await project.endpoint({ url: receiver.url, event_types: ['*'] });
    await source.call(fromStripe({ id: 'evt_1' }));
    expect((await project.publish({})).request_count).toBe(1);
    await project.send({ endpoint: source.endpoint.id, body: { id: 'evt_forged' } });
    await project.act(source.endpoint, 'test');
    const arrivals = await receiver.received(4);
    expect(idsOf(arrivals.filter(({ headers }) => headers['stripe-signature']))).toEqual(['evt_1']);
    await project.listed(`endpoint_id=${plain.id}`, 1);
    expect(await problemsOf(project.patch(`/v1/endpoints/${plain.id}`, { source: source.id }))).toHaveProperty(
      'source',
    );
    const stranger = await endpointProject(system);
    expect(await problemsOf(stranger.post('/v1/endpoints', { url: receiver.url, source: source.id }))).toHaveProperty(
      'source',
    );
  },
);

test.concurrent('forgeries store nothing, are counted with their reason, and raise an alert', async () => {
  const { project, receiver, source } = await setUp('stripe');
  await project.put('/v1/alerts', { url: `${receiver.url}/alerts` }).expect(200);
  for (const call of [{ body: '{}' }, fromStripe({}, { timestamp: 1000 }), fromStripe({}, { secret: 'wrong' })])
    expect((await source.call(call)).status).toBe(401);
  const [alert] = await receiver.received();
  expect(JSON.parse(alert.text)).toMatchObject({ type: 'source.refusing', source_id: source.id, refused: 3 });
  expect(JSON.parse(alert.text).text).toContain(': The source provider has refused its last 3 calls (');
  expect(await project.read('/sources/provider')).toMatchObject({
    refused_count: 3,
    last_refusal: 'Its signature does not match the secret',
  });
  expect((await project.read('/events')).items).toEqual([]);
});

test.concurrent('after a change of secret both are accepted for a day, and the new one signs', async () => {
  const { project, receiver, source } = await setUp('stripe');
  await source.call(fromStripe({ id: 'before' }));
  await receiver.received();
  expect((await dataOf(project.patch('/v1/sources/provider', { secret: ' next\n' }))).url).toBe(source.url);
  await source.call(fromStripe({ id: 'old' }));
  await source.call(fromStripe({ id: 'new' }, { secret: 'next' }));
  const [, ...later] = await receiver.received(3);
  expect(later.map((each) => stripeEventOf(each, 'next').id).sort()).toEqual(['new', 'old']);
  expect(await project.read('/sources/provider/secret')).toMatchObject({ current: 'next', previous: SECRET });
  expect(await problemsOf(project.patch('/v1/sources/provider', { secret: null }))).toHaveProperty('secret');
  expect(await problemsOf(project.post('/v1/sources', { key: 'bare', scheme: 'GitHub' }))).toHaveProperty('secret');
});

test.concurrent(
  'repeats that come together make one event, and the id is remembered for a week, even after an erasure',
  async () => {
    const { project, source } = await setUp('github');
    const call = await fromGitHub('same');
    const responses = await Promise.all(Array.from({ length: 10 }, () => source.call(call)));
    expect(responses.map(({ status }) => status)).toEqual(Array(10).fill(200));
    const { items } = await project.read('/events');
    expect(items).toHaveLength(1);
    const lasts = `SELECT created_at + interval '24 h' > now() + interval '167 h' AS week FROM idempotency_record WHERE owner = $1`;
    expect(await system.sql(lasts, [project.id])).toEqual([{ week: true }]);
    await project.delete(`/v1/events/${items[0].id}`).expect(200);
    expect((await source.call(call)).status).toBe(200);
    expect((await project.read('/events')).items).toEqual([]);
  },
);

test.concurrent(
  'calls wait while a source has no endpoint or is paused, and then arrive once and in order',
  async () => {
    const [project, receiver] = [await endpointProject(system), await system.receiver()];
    const source = await addSource(project, 'stripe');
    for (const id of ['a', 'b', 'c']) await source.call(fromStripe({ id }));
    await project.post('/v1/sources/provider/pause').expect(200);
    const endpoint = await project.endpoint({ source: 'provider', url: receiver.url });
    expect(endpoint).toMatchObject({ status: 'paused', paused_by: 'source', event_types: ['*'] });
    expect((await source.call(fromStripe({ id: 'paused' }))).status).toBe(200);
    await project.listed('status=queued', 1);
    await project.post('/v1/sources/provider/resume').expect(200);
    await receiver.received(1);

    expect(await project.act(endpoint, 'recover', { dry_run: true })).toMatchObject({ resent: 3 });
    await Promise.all([project.act(endpoint, 'recover'), project.act(endpoint, 'recover')]);
    await project.listed('status=succeeded', 4);
    expect(idsOf(receiver.arrivals)).toEqual(['paused', 'a', 'b', 'c']);
    expect(await project.act(endpoint, 'recover')).toMatchObject({ resent: 0 });
    await project.listed('', 4);
  },
);

test.concurrent('the URL of a deleted source, or of a deleted project, is unknown', async () => {
  const [{ project, source }, other] = [await setUp('none'), await setUp('none')];
  await project.delete('/v1/sources/provider').expect(200);
  await system.admin.delete(`/v1/admin/projects/${other.project.id}`).expect(200);
  expect([(await source.call({})).status, (await other.source.call({})).status]).toEqual([404, 404]);
  await project.get(`/v1/endpoints/${source.endpoint.id}`).expect(404);
});

test('a call of 25 MB arrives whole and can be searched, and a larger one is refused', async () => {
  const { project, receiver, source } = await setUp('github');
  const body = JSON.stringify({ action: 'opened', padding: 'x'.repeat(25_000_000), last: 'needle' });
  expect((await source.call(await fromGitHub('large', body))).status).toBe(200);
  expect((await receiver.received())[0].text === body).toBe(true);
  const support = await keyWith(project, 'read', 'payloads');
  expect((await dataOf(support.get('/v1/events?q=needle'))).items).toMatchObject([
    { preview: expect.stringContaining('needle') },
  ]);
  expect((await source.call({ body: Buffer.alloc(26 * 2 ** 20) })).status).toBe(413);
});

test('guesses at URLs share their queries', async () => {
  const api = await system.addApi();
  const query = jest.spyOn(api.store.db, 'query');
  const guess = async () => (await fetch(`${api.url}/in/${randomBytes(24).toString('base64url')}`)).status;
  expect(new Set(await Promise.all(Array.from({ length: 200 }, guess)))).toEqual(new Set([404]));
  const lookups = query.mock.calls.filter(([statement]) => statement.name === 'sources-by-token');
  expect(lookups.length).toBeGreaterThan(0);
  expect(lookups.length).toBeLessThan(50);
});

test('the command line makes a source, and brings copies to a local URL across its own restart and the app being down', async () => {
  const [project, app, laptop] = [await endpointProject(system), await system.receiver(), await system.receiver()];
  const { token } = await keyWith(project, 'read', 'manage', 'payloads');
  const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: token });
  try {
    const create = ['sources', 'create', 'stripe', '--scheme', 'Stripe', '--forward-to', app.url];
    const url = (await cli.run(create, { input: `${SECRET}\r\n` })).stdout.trim();
    const call = (id) => fetch(url, { method: 'POST', ...fromStripe({ id }) });
    await call('earlier');
    const listen = (...more) => cli.start(['listen', '--source', 'stripe', '--forward-to', laptop.url, ...more]);
    const first = listen('--since', '1h');
    await until(() => first.stdout.includes('200  invoice.paid'));
    await first.stop('SIGKILL');

    for (const id of ['asleep', 'still asleep']) await call(id);
    laptop.respond = (_arrival, res) => void res.destroy();
    const second = listen();
    await until(() => second.stderr.includes('did not answer'));
    const unanswered = laptop.arrivals.length;
    laptop.respond = () => 200;
    await until(() => second.stdout.trim().split('\n').length === 2);
    expect(idsOf([laptop.arrivals[0], ...laptop.arrivals.slice(unanswered)])).toEqual([
      'earlier',
      'asleep',
      'still asleep',
    ]);
    expect(await app.received(3)).toHaveLength(3);
    expect(await cli.json(['sources', 'list'])).toMatchObject([{ key: 'stripe', url }]);
  } finally {
    await cli.close();
  }
});
