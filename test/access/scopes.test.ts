import { SCOPES } from '@sendwell/core/projects/scopes';
import { loadSettings } from '@sendwell/core/settings';
import { openStore } from '@sendwell/store/open';
import { operationsOfV1, operationsOfV2 } from '../support/fuzz-routes.ts';
import { rootJob, testCatalogue } from '../support/jobs.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

// The routes come from the product's own tables, so a new route is tested without a word here.
let system, operations;
beforeAll(async () => {
  system = await startSystem();
  const settings = loadSettings(system.env);
  const store = await openStore(settings);
  operations = [
    ...operationsOfV1((await system.get('/openapi.json').expect(200)).body),
    ...(await operationsOfV2({ store, settings })),
  ].filter(({ path }) => !path.startsWith('/v1/admin/'));
  await store.close();
});
afterAll(() => system.close());

const nameOf = ({ method, path }) => `${method} ${path}`;
const call = (client, { method, path }, part = 'x') => client[method.toLowerCase()](path.replace(/\{\w+\}/g, part));
const dataOf = async (pending) => {
  const { status, body } = await pending;
  expect(status < 300 || body).toBe(true);
  return body.data ?? body;
};

test('every route declares its scope', () => {
  const undeclared = operations.filter(({ scopes }) => !scopes.length || scopes.some((each) => !SCOPES.includes(each)));
  expect(undeclared.map(nameOf)).toEqual([]);
  expect(operations.length).toBeGreaterThan(70);
});

test('no route that changes something is open to read or payloads', () => {
  const open = operations.filter(
    ({ method, scopes }) => method !== 'GET' && scopes.some((scope) => scope === 'read' || scope === 'payloads'),
  );
  expect(open.map(nameOf)).toEqual(['POST /v1/schedules/preview']);
});

test.each(SCOPES)('a key with only %s gets 403 from exactly the routes of other scopes', async (scope) => {
  const key = await system.key(await system.project(), [scope]);
  const refused = [];
  for (const operation of operations) if ((await call(key, operation)).status === 403) refused.push(operation);
  // These always choose where payloads go, which no single scope allows.
  const isClosed = (operation) =>
    !operation.scopes.includes(scope) ||
    ['POST /v1/tenants/{tenant}/portal', 'PATCH /v2/topics/{name}', 'POST /v2/topics/{name}/endpoints'].includes(
      nameOf(operation),
    );
  expect(refused.map(nameOf)).toEqual(operations.filter(isClosed).map(nameOf));
});

test('keys get send, read and manage unless scopes are given, and so cannot read a payload', async () => {
  const project = await system.project();
  const keys = `/v1/admin/projects/${project.id}/keys`;
  await system.admin.post(keys, { name: 'plain' }).expect(201);
  await system.admin.post(keys, { scopes: ['Payloads', ' read', 'read'] }).expect(201);
  const { items } = await dataOf(system.admin.get(keys));
  const defaults = ['send', 'read', 'manage'];
  expect(items.map((key) => key.scopes)).toEqual([['read', 'payloads'], defaults, defaults]);
  await system.admin.post(keys, { scopes: [] }).expect(422, /at least one scope/);
  await system.admin.post(keys, { scopes: ['admin'] }).expect(422, /send, read, manage, payloads/);
  for (const client of [system, project]) await client.get('/v1/requests/x/payload').expect(403, /scope payloads/);
});

describe('with secrets planted in everything that a project can hold', () => {
  // A text of 3 bytes or a multiple keeps its spelling in base64 when it begins a body.
  const [BODY, HEADER, RESPONSE, EXAMPLE] = ['planted-body', 'planted-head', 'planted-resp', 'planted-spec'];
  let project, parts, signing;

  beforeAll(async () => {
    project = await system.project();
    const { url } = await system.receiver(() => ({
      status: 308,
      headers: { Location: `/${RESPONSE}` },
      body: RESPONSE,
    }));
    const headers = { 'X-Token': HEADER };
    const catalogue = testCatalogue(url, { '/doc': { get: { operationId: 'doc', description: EXAMPLE } } });
    await project.put('/v1/operations', catalogue).expect(200);
    const request = { path_params: { id: BODY }, query: { q: BODY } };
    const jobs = [rootJob({ request: { body: { a: BODY } } }), rootJob({ operation_id: 'file', request })];
    const timing = { type: 'interval', every_seconds: 3600 };
    const schedules = [
      { request: { url, headers, body: { a: BODY } } },
      { request: { url, raw_body: BODY } },
      { request: { url, raw_body_base64: btoa(BODY) } },
      { job: { operation_id: 'work', user_id: 'u', request: { body: BODY } } },
    ];
    const publish = (route, body, more = {}) =>
      project
        .post(`/v2/${route}/${url}`, body)
        .set({ 'Upstash-Forward-X-Token': HEADER, 'Upstash-Retries': 0, ...more });
    const binary = Buffer.concat([Buffer.from(BODY), Buffer.from([0xff])]);
    const auth = { type: 'oauth2', token_url: url, client_id: 'id', client_secret: HEADER };
    const endpoint = await dataOf(project.post('/v1/endpoints', { url, headers, auth, event_types: ['*'] }));
    await project.post(`/v1/endpoints/${endpoint.id}/pause`).expect(200);
    const made = await Promise.all(
      [
        project.post('/v1/requests', { url, headers, raw_body: BODY, callback_url: url, keep_response: true }),
        project.post('/v1/events', { type: 'a', data: BODY }),
        ...jobs.map((job) => project.post('/v1/jobs', job)),
        ...schedules.map((schedule) => project.post('/v1/schedules', { name: 'nightly', timing, ...schedule })),
        publish('publish', BODY),
        publish('publish', binary, { 'Content-Type': 'application/octet-stream' }),
        publish('schedules', BODY, { 'Upstash-Cron': '0 0 1 1 *' }),
      ].map((call) => dataOf(call)),
    );
    const listed = async (path) => (await dataOf(project.get(`/v1/${path}`))).items;
    const [callback] = await until(async () => {
      const ended = await Promise.all(
        ['deliveries?kind=callback&status=failed', 'deliveries?kind=message&status=failed', 'jobs?status=dead'].map(
          listed,
        ),
      );
      return ended.flat().length === 5 && ended[0];
    });
    parts = [
      callback.id,
      'default',
      endpoint.id,
      ...made.map((each) => each.id ?? each.job?.id ?? each.messageId ?? each.scheduleId),
    ];
    const [v1, v2] = [await dataOf(project.get('/v1/signing-secrets')), await dataOf(project.get('/v2/keys'))];
    signing = [v1.current, v1.assertion.current, v2.current, v2.next, endpoint.secret];
  });

  /** Calls every GET route with every planted id, and names the routes that showed each kind of secret. */
  async function walk(client) {
    const secrets = { body: [BODY], header: [HEADER], response: [RESPONSE], example: [EXAMPLE], signing };
    const found = {};
    for (const operation of operations.filter(({ method }) => method === 'GET')) {
      const each = operation.path.includes('{') ? parts : ['x'];
      const responses = await Promise.all(each.map((part) => call(client, operation, part)));
      expect(responses.filter(({ status }) => status >= 500)).toEqual([]);
      const text = responses.map((response) => response.text).join();
      for (const [kind, values] of Object.entries(secrets)) {
        if (values.some((value) => text.includes(value) || text.includes(btoa(value))))
          (found[kind] ??= []).push(operation.path);
      }
    }
    return found;
  }

  test('read alone shows none of them', async () => {
    expect(await walk(await system.key(project, ['read']))).toEqual({});
  });

  test('read and payloads show bodies and responses, but no header value or secret', async () => {
    const found = await walk(await system.key(project, ['read', 'payloads']));
    expect(Object.keys(found).sort()).toEqual(['body', 'response']);
    expect(found.body).toContain('/v1/requests/{id}/payload');
  });

  test("the default scopes show all that they always did, and never a request's body", async () => {
    const found = await walk(project);
    const messages = ['/v2/dlq', '/v2/dlq/{name}', '/v2/logs', '/v2/messages/{name}', '/v2/schedules/{name}'];
    expect(found).toEqual({
      body: expect.arrayContaining(['/v1/jobs', '/v1/jobs/{id}', '/v1/schedules/{id}', ...messages]),
      header: expect.arrayContaining(messages),
      response: expect.arrayContaining(['/v1/requests/{id}', '/v1/deliveries/{id}', '/v1/jobs', '/v2/dlq']),
      example: ['/v1/operations'],
      signing: ['/v1/endpoints/{id}/secret', '/v1/signing-secrets', '/v2/keys'],
    });
    expect(found.body.filter((path) => /^\/v1\/(requests|deliveries)/.test(path))).toEqual([]);
  });

  test('what is hidden is marked, and the rest is as any key sees it', async () => {
    const reader = await system.key(project, ['read']);
    const [full, shown] = await Promise.all(
      [project, reader].map(async (client) => (await dataOf(client.get('/v1/jobs?operation_id=file'))).items[0]),
    );
    expect(shown).toEqual({
      ...full,
      request: { path_params: { id: '[REDACTED]' }, query: { q: '[REDACTED]' } },
      result: { ...full.result, error_body: '[REDACTED]' },
    });
  });
});

describe('a key cannot widen itself', () => {
  test('by replaying to another URL', async () => {
    const project = await system.project();
    const { url } = await system.receiver();
    const id = await project.send({ url: `${url}/hook`, body: 'private' });
    await project.reaches(id, 'succeeded');
    const replay = (client, to) => client.post(`/v1/requests/${id}/replay`, { url: `${url}${to}` });
    const operator = await system.key(project, ['read', 'manage']);
    await replay(operator, '/echo').expect(403, /payloads/);
    await replay(operator, '/hook').expect(201);
    await replay(await system.key(project, ['manage', 'payloads']), '/echo').expect(201);
    await replay(project, '/echo').expect(201);
  });

  test("by repeating another key's call under its idempotency key", async () => {
    const project = await system.project();
    await project.put('/v1/operations', testCatalogue((await system.receiver()).url)).expect(200);
    const sender = await system.key(project, ['send']);
    const rotate = (client) => client.post('/v1/signing-secrets/rotate').set('Idempotency-Key', 'r');
    await rotate(project).expect(200);
    await rotate(sender).expect(403);
    const job = rootJob({ request: { body: 'private' }, delay_ms: 60_000 });
    const enqueue = (client, body) => client.post('/v1/jobs', body).set('Idempotency-Key', 'j');
    const first = await dataOf(enqueue(project, job));
    expect((await dataOf(enqueue(sender, job))).job).toEqual({ ...first.job, request: { body: '[REDACTED]' } });
    expect((await enqueue(sender, rootJob()).expect(409)).text).not.toContain(first.job.id);
  });

  test("by planting a callback under another sender's dedupe key", async () => {
    const project = await system.project();
    const { url } = await system.receiver();
    const sender = await system.key(project, ['send']);
    const request = { url, dedupe_key: 'order 7', delay: '1h' };
    const planted = { ...request, callback_url: `${url}/planted` };
    await sender.post('/v1/requests', planted).expect(201);
    await sender.post('/v1/requests', planted).expect(200);
    await project.post('/v1/requests', { ...request, metadata: { private: 1 } }).expect(409, /callback_url/);
    const replaced = await dataOf(project.post('/v1/requests', { ...request, callback_url: `${url}/own` }));
    // A key that may see everything anyway keeps its callback through a hit.
    await project.post('/v1/requests', request).expect(200);
    await project.post(`/v1/requests/${replaced.id}/cancel`).expect(200);
    expect((await dataOf(project.get('/v1/deliveries?kind=callback'))).items).toMatchObject([{ url: `${url}/own` }]);
  });
});
