import { validate } from '@readme/openapi-parser';
import { describeRoutes } from '@sendwell/api/start';
import { Ajv2020 } from 'ajv/dist/2020.js';
import supertest from 'supertest';
import { inlined } from '../support/openapi.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';

let system, served, document;
beforeAll(async () => {
  system = await startSystem();
  served = (await supertest(system.url).get('/openapi.json').expect(200)).body;
  document = inlined(served);
});
afterAll(() => system.close());

const operations = () =>
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
  );

test('the document is valid OpenAPI 3.1', async () => {
  expect(await validate(structuredClone(served), { resolve: { external: false } })).toMatchObject({ valid: true });
});

test('every operation that needs a body has an example that it would accept', () => {
  const routes = Object.values(describeRoutes()).flat();
  const examples = operations().map(({ operationId, requestBody }) => ({
    operationId,
    schema: routes.find((route) => route.operationId === operationId).body,
    example: requestBody?.content['application/json']?.example,
  }));
  const wrong = examples.filter(({ schema, example }) => schema && !schema.safeParse(example ?? {}).success);
  expect(wrong.map(({ operationId }) => `${operationId} needs an example in openapi/examples.ts`)).toEqual([]);
});

test('a body is marked optional only if the operation accepts a call without one', async () => {
  const project = await system.project();
  const optional = operations().filter(
    ({ requestBody }) => requestBody?.content['application/json'] && !requestBody.required,
  );
  const refused = [];
  for (const { operationId, method, path, security } of optional) {
    const client = security[0].adminToken ? system.admin : project;
    if ((await client[method](path.replace(/\{\w+\}/g, 'x'))).status === 422) refused.push(operationId);
  }
  expect(refused).toEqual([]);
  expect(optional.map(({ operationId }) => operationId)).toContain('createApiKey');
});

test('an operation that takes If-None-Match refuses to replace with it', async () => {
  const project = await system.project();
  const upserts = operations().filter(({ parameters }) => parameters.some(({ name }) => name === 'If-None-Match'));
  expect(upserts).toHaveLength(4);
  for (const { method, path, requestBody } of upserts) {
    const { example = {}, schema } = requestBody.content['application/json'];
    const body = schema.properties.key ? { ...example, key: 'taken' } : example;
    const create = () => project[method](path.replace('{name}', 'taken'), body).set('If-None-Match', '*');
    expect([(await create()).ok, (await create()).status]).toEqual([true, 412]);
  }
});

test('a field that may be null keeps its description, and each alternative has a name and its own required fields', () => {
  const fieldsOf = (path) => document.paths[path].post.requestBody.content['application/json'].schema.properties;
  expect(fieldsOf('/v1/requests').url.description).toContain('HTTPS');
  expect(fieldsOf('/v1/schedules').timing.oneOf).toMatchObject([
    { title: 'cron', required: ['type', 'expression'] },
    { title: 'interval', required: ['type', 'every_seconds'] },
  ]);
});

/** The document leaves objects open for clients' sake. Closed here, so that a field it does not describe is found. */
const closed = (schema) =>
  JSON.parse(JSON.stringify(schema), (_, value) =>
    value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
  );

test('every body and every answer is a named model', () => {
  const schemas = Object.values(served.paths)
    .flatMap(Object.values)
    .flatMap(({ requestBody, responses }) => [requestBody, ...Object.values(responses)])
    .flatMap((part) => part?.content?.['application/json']?.schema ?? []);
  expect(schemas.length).toBeGreaterThan(100);
  expect(schemas.filter((schema) => !schema.$ref)).toEqual([]);
  expect(Object.keys(served.components.schemas)).toEqual(
    expect.arrayContaining(['RequestInput', 'Delivery', 'DeliveryPage', 'Attempt', 'Endpoint', 'Error']),
  );
});

test('what arrives at a receiver matches the webhooks of the document', async () => {
  const project = await system.project();
  const receiver = await system.receiver(({ url }) => (url === '/delivery' ? 400 : 200));
  const at = (name) => `${receiver.url}/${name}`;
  await project.put('/v1/alerts', { url: at('alert') }).expect(200);
  await project.post('/v1/alerts/test').expect(201);
  await project.post('/v1/endpoints', { url: at('event'), event_types: ['*'] }).expect(201);
  await project.post('/v1/events', { type: 'a.b', data: { n: 1 } }).expect(201);
  await project.send({ url: at('delivery'), callback_url: at('callback'), keep_response: true });

  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const arrivals = await receiver.received(5);
  for (const { url, headers, text } of arrivals) {
    const { parameters, requestBody } = document.webhooks[url.slice(1)].post;
    const schema = requestBody.content['application/json']?.schema;
    expect({ url, problems: schema && !ajv.validate(closed(schema), JSON.parse(text)) && ajv.errors }).toEqual({
      url,
      problems: schema && false,
    });
    expect(
      Object.keys(headers)
        .filter((name) => /^(webhook|sendwell)-/.test(name))
        .sort(),
    ).toEqual(parameters.flatMap(({ name, required }) => (required ? name : [])).sort());
  }
  expect(new Set(arrivals.map(({ url }) => url.slice(1)))).toEqual(new Set(Object.keys(document.webhooks)));
});

test('every documented answer of every operation is given, and matches its schema', async () => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const problemsOf = (schema, value) => (ajv.validate(closed(schema), value) ? [] : ajv.errors);
  const seen = new Set();
  const own = { id: (await system.get('/v1/usage')).body.data.project_id };
  const clients = { payloads: await system.key(own, ['payloads']) };

  async function call(operationId, { body, ...params } = {}, status) {
    const { path, method, security, responses, requestBody } = operations().find(
      (each) => each.operationId === operationId,
    );
    const client = security[0].adminToken ? system.admin : (clients[security[0].apiKey] ?? system);
    const response = await client[method](
      path.replace(/\{(\w+)\}/g, (_, name) => params[name]),
      body,
    );
    const expected = status ?? Number(Object.keys(responses).findLast((code) => code < 202));
    const { schema } = (responses[expected] ?? document.components.responses.Error).content['application/json'];
    const input = body && expected < 300 && requestBody.content['application/json'];
    const problems = [...problemsOf(schema, response.body), ...(input ? problemsOf(input.schema, body) : [])];
    expect({ operationId, status: response.status, problems }).toEqual({ operationId, status: expected, problems: [] });
    seen.add(`${operationId} ${expected}`);
    return response.body.data;
  }

  const slow = latch();
  const receiver = await system.receiver(async ({ url }) =>
    url === '/slow' ? (await slow, 200) : { status: url === '/gone' ? 410 : 503, body: 'no' },
  );
  const later = { url: receiver.url, delay: '1h', dedupe_key: 'k', headers: { a: 'b' }, metadata: { a: 1 } };
  const running = await call('createRequest', { body: { url: `${receiver.url}/slow` } });
  await receiver.received();
  await call('cancelRequest', running, 202);
  await call('cancelDelivery', running, 202);
  slow.open();
  const { id } = await call('createRequest', { body: later });
  await call('createRequest', { body: later }, 200);
  await call('createRequest', { body: { url: 1 } }, 422);
  await call('moveRequest', { id, body: { delay: 7200 } });
  await call('cancelRequest', { id });
  await call('cancelDelivery', { id });
  await call('replayRequest', { id });
  await call('replayDelivery', { id }, 201);
  await call('sendDeliveryNow', await call('createRequest', { body: later }));
  await call('sendDeliveriesNow', { body: { kind: 'all', all: true } });
  await call('quickSend', { url: receiver.url });
  const { items } = await call('createRequestBatch', {
    body: { requests: [{ url: receiver.url, keep_response: true, max_attempts: 2, backoff: { initial_ms: 1 } }] },
  });
  await system.reaches(items[0].id, 'failed');
  for (const operationId of ['getRequest', 'getDelivery', 'getRequestPayload', 'getRequestResponse'])
    await call(operationId, items[0]);
  await call('getRequest', { id: 'req_0' }, 404);
  await call('replayRequests', { body: { filter: { status: 'failed' }, dry_run: true } });
  for (const action of ['cancel', 'replay'])
    await call(`${action}Deliveries`, { body: { kind: 'callback', all: true } });
  for (const action of ['cancel', 'retry']) await call(`${action}Jobs`, { body: { filter: { user_id: 'u' } } });
  await call('cancelRequests', { body: { filter: {}, all: true } });

  await call('putQueue', { name: 'q', body: { parallelism: 2, rate: { limit: 1, period_seconds: 1 } } });
  for (const action of ['pause', 'resume', 'get']) await call(`${action}Queue`, { name: 'q' });

  const timing = { type: 'cron', expression: '0 9 * * *', timezone: 'Europe/Berlin' };
  const digest = {
    name: 'digest',
    key: 'd',
    timing,
    request: { url: receiver.url, body: {}, retry: 9, dedupe_key: 's' },
  };
  const schedule = await call('createSchedule', { body: digest });
  await call('createSchedule', { body: digest }, 200);
  await call('createScheduleBatch', { body: { schedules: [digest] } });
  await call('previewSchedule', { body: { timing } });
  await call('updateSchedule', { id: schedule.id, body: { timing: { type: 'interval', every_seconds: 3600 } } });
  for (const action of ['trigger', 'pause', 'resume', 'get']) await call(`${action}Schedule`, { id: schedule.id });

  await call('triggerSchedule', { id: schedule.id }, 200);

  const paths = {
    '/start': { post: { operationId: 'start' } },
    '/gone': { post: { operationId: 'work', tags: ['background'] } },
  };
  await call('putOperations', {
    body: { base_url: receiver.url, openapi: { openapi: '3.1.0', paths }, triggers: { start: ['work'] } },
  });
  const authority = { kind: 'request', request_id: 'r', user_id: 'u' };
  const work = {
    operation_id: 'work',
    enqueued_by_operation_id: 'start',
    authority,
    dedupe_key: 'j',
    delay_ms: 60_000,
  };
  const { job } = await call('enqueueJob', { body: work });
  await call('enqueueJob', { body: work }, 200);
  for (const action of ['cancel', 'retry', 'get']) await call(`${action}Job`, { id: job.id });
  const other = await call('enqueueJob', { body: { ...work, dedupe_key: 'other' } });
  await call('cancelDelivery', other.job);
  await call('replayDelivery', other.job, 200);
  await call('cancelChain', { body: { original_request_id: 'r' } });

  const auth = { type: 'oauth2', token_url: receiver.url, client_id: 'a', client_secret: 'b' };
  const acme = { url: receiver.url, key: 'acme', tenant: 'acme', event_types: ['*'], headers: { a: 'b' }, auth };
  await call('createEndpoint', { body: acme });
  await call('createEndpoint', { body: acme }, 200);
  await call('updateEndpoint', { id: 'acme', body: { rate: { limit: 1, period_seconds: 1 } } });
  for (const action of ['resume', 'pause', 'test', 'get']) await call(`${action}Endpoint`, { id: 'acme' });
  for (const action of ['get', 'rotate']) await call(`${action}EndpointSecret`, { id: 'acme' });
  const event = await call('createEvent', { body: { type: 'a.b', tenant: 'acme', data: {} } });
  await call('createEventBatch', { body: { events: [{ type: 'a.b', data: 1 }] } });
  for (const operationId of ['getEvent', 'getEventPayload']) await call(operationId, event);
  await call('createPortalLink', { tenant: 'acme' });
  await call('endPortalLinks', { tenant: 'acme' });
  await call('recoverEndpoint', { id: 'acme', body: {} });
  await call('putPortalSettings', { body: { frame_origins: ['https://a.test'] } });
  await call('putEventType', { name: 'a.b', body: { description: 'c', example: {} } });
  for (const operationId of ['getEventType', 'listEventTypes', 'deleteEventType'])
    await call(operationId, { name: 'a.b' });

  const source = { key: 'stripe', scheme: 'stripe', secret: 's' };
  await call('createSource', { body: source });
  await call('createSource', { body: source }, 200);
  await call('updateSource', { id: 'stripe', body: { name: 'Stripe' } });
  for (const operationId of [
    'pauseSource',
    'resumeSource',
    'getSource',
    'getSourceSecret',
    'listSources',
    'deleteSource',
  ])
    await call(operationId, { id: 'stripe' });

  await call('applyConfig', { body: { config: { queues: { q: { parallelism: 9 } }, event_types: { 'c.d': {} } } } });
  await call('putAlerts', { body: { url: receiver.url } });
  for (const action of ['get', 'test', 'delete']) await call(`${action}Alerts`);

  const project = await call('createProject', { body: { name: 'p', plan: { max_schedules: 1 } } });
  const key = await call('createApiKey', { id: project.id });
  await call('updateProject', { id: project.id, body: { name: 'q' } });
  await call('revokeApiKey', { id: project.id, key_id: key.id });
  await call('rotateSigningSecret', { body: { secret: 'assertion' } });
  for (const { operationId, method } of operations()) {
    if (method === 'get' && !seen.has(`${operationId} 200`)) await call(operationId, { id: project.id });
  }
  await call('deleteEndpoint', { id: 'acme' });
  await call('eraseEvent', event);
  await call('eraseTenant', { tenant: 'acme' });
  await call('eraseDeliveries', { body: { kind: 'job', all: true } });
  await call('deleteQueue', { name: 'q' });
  await call('deleteSchedule', { id: schedule.id });
  await call('deleteProject', { id: project.id });

  const documented = operations().flatMap(({ operationId, responses }) =>
    Object.keys(responses)
      .filter(Number)
      .map((code) => `${operationId} ${code}`),
  );
  expect(documented.filter((answer) => !seen.has(answer))).toEqual([]);
});
