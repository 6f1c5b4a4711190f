import { Webhook } from 'standardwebhooks';
import { startSystem } from '../support/system.ts';
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';

let system, receiver;
beforeAll(async () => {
  system = await startSystem();
  receiver = await system.receiver();
});
afterAll(() => system.close());

const timing = { type: 'cron', expression: '0 9 1 1 *' };
const dataOf = async (call, status = 200) => (await call.expect(status)).body.data;
const apply = (project, config, options?) => dataOf(project.post('/v1/apply', { config, ...options }));
const errorOf = async (project, config, options?, status = 422) =>
  (await project.post('/v1/apply', { config, ...options }).expect(status)).body.error;
const actionsOf = ({ changes }) => changes.map(({ action, section, key }) => `${action} ${section}.${key}`);
const many = (count, entry) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, entry(index)]));

const TABLES = ['queue', 'schedule', 'endpoint', 'source', 'event_type'];
/** Any write gives a row a new `xmin`. */
const rowsOf = (project) =>
  system.sql(
    `${TABLES.map((table) => `SELECT '${table}' AS name, xmin::text FROM ${table} WHERE project_id = $1`).join(' UNION ALL ')} ORDER BY 1, 2`,
    [project.id],
  );

const full = () => ({
  queues: { mail: { parallelism: 2, rate: { limit: 5, period_seconds: 0.5 }, ordered: true } },
  event_types: { 'invoice.paid': { description: 'Paid', example: { b: 1, 2: 0 } } },
  sources: { stripe: { name: 'Stripe', scheme: 'stripe', secret: 'whsec_one' } },
  endpoints: {
    billing: { url: `${receiver.url}/billing`, source: 'stripe', event_types: ['invoice.*'] },
    acme: {
      url: `${receiver.url}/acme`,
      name: 'Acme',
      tenant: 'acme',
      event_types: ['*'],
      headers: { 'X-Token': 'hunter2' },
      auth: { type: 'basic', username: 'u', password: 'hunter2' },
      signature: { scheme: 'github', secret: 'hunter2' },
      body_format: 'data',
      metadata: { plan: 'pro' },
      parallelism: 3,
      rate: { limit: 9, period_seconds: 1 },
      max_attempts: 3,
      timeout_seconds: 5,
      backoff: { initial_ms: 100, max_ms: 200 },
      keep_response: true,
    },
  },
  schedules: {
    digest: {
      name: 'Digest',
      timing: { ...timing, timezone: 'Europe/Berlin' },
      overlap: 'skip',
      request: { endpoint: 'acme', path: '/digest', body: { token: 'hunter2' }, headers: { A: 'hunter2' }, retry: 1 },
    },
  },
});

const bare = () => ({
  queues: { mail: null },
  event_types: { 'invoice.paid': {} },
  sources: { stripe: { scheme: 'stripe', secret: 'whsec_one' } },
  endpoints: {
    billing: { url: `${receiver.url}/billing`, source: 'stripe' },
    acme: { url: `${receiver.url}/acme`, tenant: 'acme' },
  },
  schedules: { digest: { timing, request: { url: receiver.url } } },
});

const PATHS = [
  'queues/mail',
  'event-types/invoice.paid',
  'sources/stripe',
  'endpoints/billing',
  'endpoints/acme',
  'schedules/digest',
];
const OWN = ['id', 'created_at', 'updated_at', 'source_id'];
const shown = (project) =>
  Promise.all(
    PATHS.map(async (path) =>
      Object.fromEntries(
        Object.entries(await dataOf(project.get(`/v1/${path}`))).filter(
          ([name, value]) => !OWN.includes(name) && !/\/in\//.test(value),
        ),
      ),
    ),
  );

test('entries that name each other are created, and a dry run or a second run writes nothing', async () => {
  const project = await system.project();
  const planned = await apply(project, full(), { dry_run: true });
  expect(await rowsOf(project)).toEqual([]);
  const done = await apply(project, full());
  expect(done).toEqual({ ...planned, dry_run: false });
  expect(actionsOf(done)).toEqual(
    [
      'queues.mail',
      'event_types.invoice.paid',
      'sources.stripe',
      'endpoints.billing',
      'endpoints.acme',
      'schedules.digest',
    ].map((name) => `create ${name}`),
  );

  const before = await rowsOf(project);
  expect(await apply(project, full(), { prune: true })).toEqual({
    changes: [],
    count: 0,
    unchanged: 6,
    dry_run: false,
  });
  expect(await rowsOf(project)).toEqual(before);

  await project.post('/v1/schedules/digest/trigger').expect(201);
  const arrival = await until(() => receiver.arrivals.find(({ url }) => url === '/acme/digest'));
  const { current } = await dataOf(project.get('/v1/endpoints/acme/secret'));
  expect(new Webhook(current).verify(arrival.text, arrival.headers)).toEqual({ token: 'hunter2' });
  const audit = await dataOf(project.get('/v1/audit'));
  expect(audit.items.filter(({ action }) => action === 'applyConfig').map(({ details }) => details.count)).toEqual([
    0, 6,
  ]);
});

test('a field that is left out returns to its default, while a pause and a generated secret stay', async () => {
  const [project, fresh] = [await system.project(), await system.project()];
  await apply(project, full());
  await apply(fresh, bare());
  for (const each of [project, fresh])
    for (const path of ['queues/mail', 'sources/stripe', 'endpoints/acme', 'schedules/digest'])
      await each.post(`/v1/${path}/pause`).expect(200);
  const secrets = () =>
    Promise.all(
      ['endpoints/acme/secret', 'sources/stripe/secret', 'sources/stripe'].map(async (path) => {
        const { current, verify_token, url } = await dataOf(project.get(`/v1/${path}`));
        return { current, verify_token, url };
      }),
    );
  const before = await secrets();

  const { changes } = await apply(project, bare());
  expect(await shown(project)).toEqual(await shown(fresh));
  expect(await secrets()).toEqual(before);
  expect(JSON.stringify(changes)).not.toContain('hunter2');
  expect(changes.find(({ key }) => key === 'acme').fields).toEqual(
    expect.arrayContaining([
      { name: 'max_attempts', from: '3', to: 'null' },
      { name: 'headers', from: '[REDACTED]', to: 'null' },
    ]),
  );
  expect((await apply(project, bare())).changes).toEqual([]);
});

test('a change that was made by hand is undone, and a new endpoint of a paused source is paused', async () => {
  const project = await system.project();
  await apply(project, bare());
  await project.patch('/v1/endpoints/acme', { backoff: { max_ms: 9000 }, ordered: true }).expect(200);
  await project.post('/v1/sources/stripe/pause').expect(200);
  const config = bare();
  config.endpoints.second = config.endpoints.billing;
  config.sources.stripe.secret = 'whsec_two';
  expect(actionsOf(await apply(project, config))).toEqual([
    'update sources.stripe',
    'update endpoints.acme',
    'create endpoints.second',
  ]);
  expect(await dataOf(project.get('/v1/endpoints/acme'))).toMatchObject({ ordered: false });
  expect(await dataOf(project.get('/v1/endpoints/second'))).toMatchObject({ status: 'paused', event_types: ['*'] });
  expect(await dataOf(project.get('/v1/sources/stripe/secret'))).toMatchObject({
    current: 'whsec_two',
    previous: 'whsec_one',
  });
  expect((await apply(project, config)).changes).toEqual([]);
});

test('every problem is listed, and nothing changes', async () => {
  const project = await system.project();
  await apply(project, { endpoints: { owned: { url: receiver.url, tenant: 'a' } } });
  const before = await rowsOf(project);
  const { details } = await errorOf(project, {
    queues: { good: {}, 'a/b': {}, typo: { paralelism: 1 } },
    sources: { bare: { scheme: 'stripe' } },
    endpoints: {
      owned: { url: receiver.url, tenant: 'b' },
      lost: { url: receiver.url, source: 'nowhere' },
      ...many(101, () => ({ url: receiver.url, tenant: 'crowded' })),
    },
    schedules: {
      astray: { timing, request: { endpoint: 'nowhere' } },
      innocent: { timing, request: { endpoint: 'lost' } },
      never: { timing: { type: 'cron', expression: '61 * * * *' }, request: { url: receiver.url } },
    },
  });
  expect(Object.keys(details).sort()).toEqual(
    [
      'endpoints.k100.tenant',
      'endpoints.lost.source',
      'endpoints.owned.tenant',
      'queues.a/b',
      'queues.typo.paralelism',
      'schedules.astray.request.endpoint',
      'schedules.never.timing.expression',
      'sources.bare.secret',
    ].map((path) => `config.${path}`),
  );
  expect(await rowsOf(project)).toEqual(before);
});

test("the plan's limit and the key's scopes are checked before anything changes", async () => {
  const project = await system.project({ max_schedules: 1 });
  const schedules = many(2, () => ({ timing, request: { url: receiver.url } }));
  expect((await errorOf(project, { queues: { a: {} }, schedules }, {}, 429)).details).toMatchObject({ requested: 2 });
  const manager = await system.key(project, ['manage']);
  const { message } = await errorOf(manager, { queues: { a: {} }, endpoints: { b: { url: receiver.url } } }, {}, 403);
  expect(message).toContain('config.endpoints.b');
  expect(await rowsOf(project)).toEqual([]);
});

test('pruning removes what apply created, and leaves what it only changed or what was made again by hand', async () => {
  const [project, other] = [await system.project(), await system.project()];
  await apply(other, bare());
  await project.put('/v1/queues/by-hand', {}).expect(200);
  await project
    .post('/v1/schedules', { key: 'by-hand', name: 'a', timing, request: { url: receiver.url } })
    .expect(201);
  const config = bare();
  config.queues['by-hand'] = { parallelism: 1 };
  config.schedules['by-hand'] = config.schedules.digest;
  await apply(project, config);
  await project.delete('/v1/endpoints/acme').expect(200);
  await project.post('/v1/endpoints', { key: 'acme', url: receiver.url }).expect(201);
  const waiting = await project.send({ endpoint: 'billing', delay: '1h' });

  expect((await apply(project, {})).changes).toEqual([]);
  expect(actionsOf(await apply(project, {}, { prune: true }))).toEqual(
    ['schedules.digest', 'endpoints.billing', 'sources.stripe', 'event_types.invoice.paid', 'queues.mail'].map(
      (name) => `delete ${name}`,
    ),
  );
  const statuses = (client, paths) => Promise.all(paths.map(async (path) => (await client.get(`/v1/${path}`)).status));
  expect(await statuses(project, [...PATHS, 'queues/by-hand', 'schedules/by-hand'])).toEqual([
    404, 404, 404, 404, 200, 404, 200, 200,
  ]);
  expect(await statuses(other, PATHS)).toEqual(PATHS.map(() => 200));
  await project.reaches(waiting, 'cancelled');
});

test('what is still in use is not pruned', async () => {
  const project = await system.project();
  await apply(project, bare());
  await project.send({ url: receiver.url, queue: 'mail', delay: '1h' });
  await project.post('/v1/endpoints', { key: 'mine', url: receiver.url, source: 'stripe' }).expect(201);
  const schedules = { digest: { timing, request: { endpoint: 'acme' } } };
  expect((await errorOf(project, { schedules }, { prune: true })).details).toEqual({
    'config.queues.mail': [expect.stringContaining('unfinished work')],
    'config.sources.stripe': [expect.stringContaining('the endpoint mine')],
    'config.schedules.digest.request.endpoint': ['This endpoint is being pruned'],
  });
});

test.each([
  ['a queue', (_url, limits) => ({ queues: { one: limits } }), (url) => ({ url, queue: 'one' })],
  ['an endpoint', (url, limits) => ({ endpoints: { one: { url, ...limits } } }), () => ({ endpoint: 'one' })],
])('new limits of %s apply to the work that waits in it', async (_, configOf, requestOf) => {
  const [project, answered] = [await system.project(), latch()];
  const slow = await system.receiver(async () => (await answered, 200));
  await apply(project, configOf(slow.url, { ordered: true }));
  for (let count = 0; count < 3; count++) await project.send(requestOf(slow.url));
  await until(
    async () =>
      (await system.sql(`SELECT FROM work WHERE project_id = $1 AND status = 'blocked'`, [project.id])).length === 2,
  );
  expect(slow.arrivals.length).toBeLessThan(2);
  await apply(project, configOf(slow.url, {}));
  await slow.received(3);
  answered.open();
});

test('two runs at once over several parts create each thing once', async () => {
  const project = await system.project();
  const config = {
    endpoints: many(150, (index) => ({ url: `${receiver.url}/${index}`, parallelism: 1 })),
    schedules: many(150, (index) => ({ timing, request: { endpoint: `k${index}` } })),
  };
  await Promise.all([apply(project, config), apply(project, config)]);
  expect(await rowsOf(project)).toHaveLength(450);
  expect(await apply(project, config)).toMatchObject({ count: 0, unchanged: 300 });
});
