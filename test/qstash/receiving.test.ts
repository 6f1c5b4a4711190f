import { clientFor } from '../support/client.ts';
import { dataOf } from '../support/endpoints.ts';
import { fromStripe, stripeEventOf } from '../support/sources.ts';
import { startSystem } from '../support/system.ts';

let system;
beforeAll(async () => {
  system = await startSystem();
});
afterAll(() => system.close());

const call = (destination, { body = '{}', headers = {} } = {}) =>
  fetch(`${system.url}/v2/publish/${destination}`, { method: 'POST', body, headers });

test.concurrent(
  'the token and options may be in the query, and reach neither the destination nor the record',
  async () => {
    const [project, receiver] = [await system.project(), await system.receiver()];
    const query = `a=%20b&qstash_token=${project.token}&upstash-retries=1&upstash-forward-X-Note=%C3%A9+1&upstash-header-forward=true&c`;
    const { body, headers } = fromStripe({ id: 'evt_1' });
    const response = await call(`${receiver.url}/hook?${query}`, {
      body,
      headers: { ...headers, cookie: 'a', 'webhook-id': 'm' },
    });
    const [arrival] = await receiver.received();
    expect([arrival.url, stripeEventOf(arrival).id, arrival.headers['webhook-id']]).toEqual([
      '/hook?a=%20b&c',
      'evt_1',
      'm',
    ]);
    expect(Buffer.from(arrival.headers['x-note'], 'latin1').toString()).toBe('é 1');
    expect(arrival.headers.cookie).toBeUndefined();
    const message = (await project.get(`/v2/messages/${(await response.json()).messageId}`)).body;
    expect(message.maxRetries).toBe(1);
    expect(JSON.stringify([arrival.headers, message])).not.toContain(project.token);
    expect((await call(`${receiver.url}?qstash_token=wrong`)).status).toBe(401);
  },
);

test.concurrent(
  "a URL group's default headers apply where a call has none, and only a key that may see them can send them elsewhere",
  async () => {
    const [project, receiver] = [await system.project(), await system.receiver()];
    const headers = { 'Upstash-Header-Forward': ['true'], 'Upstash-Method': 'PUT', 'Upstash-Forward-X-Key': 'stored' };
    await project.patch('/v2/topics/hooks', { headers }).expect(404);
    const endpoints = [{ url: receiver.url }];
    await project.post('/v2/topics/hooks/endpoints', { endpoints }).expect(200);
    await project.patch('/v2/topics/hooks', { headers: { 'Upstash-Retries': 'many' } }).expect(400);
    await project.patch('/v2/topics/hooks', { headers }).expect(200);
    await call(`hooks?qstash_token=${project.token}`, { headers: { 'x-event': 'push' } });
    await receiver.received(1);
    await project.post('/v2/batch', [{ destination: 'hooks', headers: { 'Upstash-Method': 'PATCH' } }]).expect(201);
    expect(await receiver.received(2)).toMatchObject([
      { method: 'PUT', headers: { 'x-event': 'push', 'x-key': 'stored' } },
      { method: 'PATCH', headers: { 'x-key': 'stored' } },
    ]);

    const keyWith = async (scope) =>
      clientFor(
        system.url,
        (await dataOf(system.admin.post(`/v1/admin/projects/${project.id}/keys`, { scopes: [scope] }))).api_key,
      );
    await (await keyWith('manage')).post('/v2/topics/hooks/endpoints', { endpoints }).expect(403);
    await (await keyWith('send')).post('/v2/publish/hooks').set('Upstash-Callback', receiver.url).expect(403);
  },
);
