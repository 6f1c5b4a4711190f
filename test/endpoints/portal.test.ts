import { createPortalGuard } from '@sendwell/core/guard';
import { portalRoutes } from '@sendwell/endpoints/routes/portal/routes';
import { clientFor } from '../support/client.ts';
import { useDns } from '../support/dns.ts';
import { dataOf, endpointProject, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { operationsOfV1 } from '../support/fuzz-routes.ts';
import { makeCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

useDns({ 'inside.test': ['127.0.0.1'] });

// The api lets a tenant give loopback URLs, as in `dev`. The deliverer is as in production.
let system, receiver, lenientApi;
beforeAll(async () => {
  system = await startEndpointSystem();
  receiver = await system.receiver(({ url }) => (url.includes('bad') ? 500 : 200));
  lenientApi = await system.addApi({}, { portalGuard: createPortalGuard(['127.0.0.0/8']) });
});
afterAll(() => system.close());

const tokenOf = (link) => link.split('#token=')[1];

async function portalFor(project, tenant, api = system) {
  const { url } = await dataOf(project.post(`/v1/tenants/${encodeURIComponent(tenant)}/portal`));
  return { link: url, ...clientFor(`${api.url}/portal/api`, tokenOf(url)) };
}

/** An endpoint of the tenant with a failed event and a direct request. The marker is in all that is not the tenant's to see. */
async function plant(project, tenant, marker) {
  const operators = { key: `${marker}-${tenant}`, metadata: { marker }, max_attempts: 1, event_types: ['*'] };
  const endpoint = await project.endpoint({ url: `${receiver.url}/bad/${tenant}`, tenant, ...operators });
  const event = await project.publish({ tenant, data: `data of ${tenant}`, metadata: { marker } });
  const direct = await project.send({ endpoint: endpoint.id, path: marker, body: marker });
  await project.listed(`endpoint_id=${endpoint.id}&status=failed`, 2);
  const [request] = await project.listed(`event_id=${event.id}`, 1);
  return { endpoint, event, request, ids: [endpoint.id, event.id, request.id], hiddenIds: [direct, endpoint.key] };
}

test("a link finds nothing of another tenant or project on any route, and nothing of the operator's", async () => {
  const [project, elsewhere] = [await endpointProject(system), await endpointProject(system)];
  const [own, ...others] = await Promise.all([
    plant(project, 'own', 'operator'),
    plant(project, 'rival', 'operator'),
    plant(project, undefined, 'operator'),
    plant(elsewhere, 'own', 'operator'),
  ]);
  const foreign = [...own.hiddenIds, ...others.flatMap(({ ids, hiddenIds }) => [...ids, ...hiddenIds])];
  const portal = await portalFor(project, 'own');
  // Each tenant may make only so many calls a second.
  const call = async (method, path, body?) => {
    for (;;) {
      const response = await portal[method](path, body);
      if (response.status !== 429) return response;
    }
  };

  const routes = portalRoutes({ store: {}, settings: {} });
  for (const { method, path } of routes.filter((route) => route.path.includes(':'))) {
    const responses = await Promise.all(foreign.map((id) => call(method, path.replace(':id', id))));
    expect([method, path, [...new Set(responses.map(({ status }) => status))]]).toEqual([method, path, [404]]);
  }
  expect((await call('get', `/stats?endpoint_id=${others[0].endpoint.id}`)).body.data.items).toEqual([]);
  for (const q of ['rival', ...foreign]) expect((await call('get', `/events?q=${q}`)).body.data.items).toEqual([]);
  expect((await call('get', `/requests?endpoint_id=${others[0].endpoint.id}`)).body.data.items).toEqual([]);
  for (const path of ['/endpoints', '/events', '/requests', '/stats'])
    expect((await call('get', `${path}?tenant=rival`)).status).toBe(422);
  for (const field of ['tenant', 'key', 'rate', 'signature'])
    expect((await call('patch', `/endpoints/${own.endpoint.id}`, { [field]: null })).status).toBe(422);

  const resent = await call('post', `/endpoints/${own.endpoint.id}/recover`);
  expect(resent.body.data.resent).toBe(1);
  const shown = [(await call('post', `/requests/${own.request.id}/replay`)).text];
  for (const { path } of routes.filter(({ method }) => method === 'get')) {
    const responses = await Promise.all(own.ids.map((id) => call('get', path.replace(':id', id))));
    const found = responses.filter(({ status }) => status === 200);
    expect([path, found.length > 0]).toEqual([path, true]);
    shown.push(found[0].text);
  }
  for (const hidden of ['operator', 'rival', '"queue"', project.id, ...foreign])
    expect(shown.join()).not.toContain(hidden);

  const { items } = await project.read('/audit?actor_id=own');
  expect(items.map(({ action }) => action)).toEqual([
    'getEventPayload',
    'getEndpointSecret',
    'replayRequest',
    'recoverEndpoint',
    'listEvents',
  ]);
  expect(items[0].actor).toEqual({ type: 'tenant', id: 'own', name: 'own' });
});

test('a recovery covers only the events of its endpoint, and the list marks what was resent', async () => {
  const project = await endpointProject(system);
  const { request, endpoint } = await plant(project, 'own', 'operator');
  await plant(project, 'rival', 'operator');
  const portal = await portalFor(project, 'own');
  expect(await dataOf(portal.post(`/endpoints/${endpoint.id}/recover`))).toMatchObject({ resent: 1 });
  expect((await dataOf(portal.get('/requests'))).items).toMatchObject([
    { replayed: false, replayed_from_request_id: request.id },
    { replayed: true, id: request.id },
  ]);
});

test('a link opens no other route, and no other token opens the portal', async () => {
  const [project, other] = [await system.project(), await system.project()];
  const { token } = await portalFor(project, 'own');
  const outside = clientFor(system.url, token);
  const others = ['/v2/keys', '/admin/api/session', `/admin/api/projects/${project.id}/endpoints`];
  const operations = [
    ...operationsOfV1((await system.get('/openapi.json')).body),
    ...others.map((path) => ({ method: 'GET', path })),
  ];
  for (const { method, path } of operations)
    await outside[method.toLowerCase()](path.replace(/\{\w+\}/g, 'x')).expect(401);
  await outside.post('/admin/login').expect(401);
  await outside.get('/portal/api/usage').expect(404);

  const expiring = async (expires_in) =>
    tokenOf((await dataOf(project.post('/v1/tenants/own/portal', { expires_in }))).url);
  const open = (given) => clientFor(system.url, given).get('/portal/api/endpoints');
  await open(await expiring('1m')).expect(200);
  const brief = await expiring('1ms');
  await until(async () => (await open(brief)).status === 401);
  for (const bad of [token.replace(project.id, other.id), token.slice(0, -4), project.token])
    await open(bad).expect(401);
  await system.admin.delete(`/v1/admin/projects/${project.id}`).expect(200);
  await open(token).expect(401);
});

test("tenants do not share idempotency keys, and are not told the operator's plan", async () => {
  const project = await endpointProject(system, { monthly_requests: 0 });
  const [a, b] = [await portalFor(project, 'a', lenientApi), await portalFor(project, 'b', lenientApi)];
  const create = (portal) => dataOf(portal.post('/endpoints', { url: receiver.url }).set('Idempotency-Key', 'k'));
  const [first, repeat, others] = [await create(a), await create(a), await create(b)];
  expect([repeat.secret, others.secret].map((secret) => secret === first.secret)).toEqual([true, false]);
  const { error } = (await a.post(`/endpoints/${first.id}/test`).expect(429)).body;
  expect(error).toEqual({ code: 'plan_limit_exceeded', message: 'A limit has been reached. Try again later' });
});

test("a tenant's URLs must be public HTTPS, when they are given and at each attempt", async () => {
  const project = await endpointProject(system);
  const [strict, lenient] = [await portalFor(project, 't'), await portalFor(project, 't', lenientApi)];
  const target = await system.receiver();
  const auth = { type: 'oauth2', token_url: `${target.url}/token`, client_id: 'a', client_secret: 'b' };
  const problems = await problemsOf(strict.post('/endpoints', { url: target.url, auth }));
  const refusal = ['The destination is not a public address, and is refused'];
  expect(problems).toEqual({ url: refusal, 'auth.token_url': refusal });

  const operators = await project.endpoint({ url: target.url, tenant: 't' });
  await strict.patch(`/endpoints/${operators.id}`, { url: target.url, name: 'Only restated' }).expect(200);
  await project.reaches((await dataOf(strict.post(`/endpoints/${operators.id}/test`))).id, 'succeeded');
  const own = await dataOf(lenient.post('/endpoints', { url: target.url }));
  await project.change(own, { url: own.url, name: "Still the tenant's URL" });
  const refused = await project.reaches((await project.act(own, 'test')).id, 'failed');
  expect(refused.error_message).toBe(refusal[0]);
  await lenient.patch(`/endpoints/${operators.id}`, { auth }).expect(200);
  await project.act(operators, 'test');
  await project.shows(operators, ({ status_reason }) => status_reason === `No OAuth2 token: ${refusal[0]}`);
  expect(target.arrivals).toHaveLength(1);
});

test("a tenant's host name is not connected to if it resolves to an address that only the operator may use", async () => {
  const project = await endpointProject(system);
  const [portal, target] = [await portalFor(project, 't'), await system.receiver()];
  let connections = 0;
  target.server.on('connection', () => connections++);
  const url = `https://inside.test:${target.port}/`;
  const error_message = 'The destination is not a public address, and is refused';

  // An endpoint with TLS settings makes its connections apart from those without.
  for (const tls of [undefined, { ca: (await makeCertificate()).cert }]) {
    const endpoint = await dataOf(portal.post('/endpoints', { url, tls }));
    const sample = await dataOf(portal.post(`/endpoints/${endpoint.id}/test`));
    for (const id of [sample.id, await project.send({ endpoint: endpoint.id })])
      expect(await project.reaches(id, 'failed')).toMatchObject({ failure_reason: 'undeliverable', error_message });
  }
  const operators = await project.endpoint({ url: receiver.url, tenant: 't' });
  const auth = { type: 'oauth2', token_url: url, client_id: 'a', client_secret: 'b' };
  await portal.patch(`/endpoints/${operators.id}`, { auth }).expect(200);
  await project.act(operators, 'test');
  await project.shows(operators, ({ status_reason }) => status_reason === `No OAuth2 token: ${error_message}`);
  expect(connections).toBe(0);

  await project.act(await project.endpoint({ url }), 'test');
  await until(() => connections > 0);
});

test('only the origins that the project lists may frame the portal', async () => {
  const project = await system.project();
  const page = new URL((await portalFor(project, 'a/b ü')).link).pathname;
  await project
    .get(page)
    .expect(200)
    .expect('Content-Security-Policy', /frame-ancestors 'none'/);
  await problemsOf(project.put('/v1/portal', { frame_origins: ['https://a.test; script-src *'] }));
  await project.put('/v1/portal', { frame_origins: [' HTTPS://App.test/', 'https://*.b.test:8443'] }).expect(200);
  const policy = /frame-ancestors https:\/\/app.test https:\/\/\*.b.test:8443$/;
  await project.get(`${page}/events/x`).expect(200).expect('Content-Security-Policy', policy);
  const behindProxy = project
    .post('/v1/tenants/a/portal')
    .set({ 'X-Forwarded-Host': 'h.test', 'X-Forwarded-Proto': 'https' });
  expect((await dataOf(behindProxy)).url).toMatch(/^https:\/\/h.test\/portal\//);
});
