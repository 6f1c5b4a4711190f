import { createHmac } from 'node:crypto';
import { freePort } from '@sendwell/cli/local/free-port';
import supertest from 'supertest';
import { clientFor } from '../support/client.ts';
import { startSystem } from '../support/system.ts';

let system, project, closedPaths;
const visitor = (url = system.url) => supertest(url);
const logIn = (headers = {}) => system.admin.post('/admin/login').set(headers).expect(200);
const cookieOf = (response) => response.headers['set-cookie'][0].split(';')[0];

beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  project = await system.project();
  const script = /src="([^"]+)"/.exec((await system.admin.get('/admin')).text)[1];
  closedPaths = [
    '/admin',
    '/admin/requests',
    script,
    '/admin/api/overview',
    '/admin/api/admin/projects',
    `/admin/api/projects/${project.id}/requests`,
    '/admin/queues',
    '/admin/queues/api/queues',
    '/admin/queues/static/images/logo.svg',
  ];
});
afterAll(() => system.close());

test('everything opens to the token or a login, and to nothing else', async () => {
  const cookie = cookieOf(await logIn());
  for (const path of closedPaths) {
    await visitor().get(path).expect(401);
    await visitor()
      .get(path)
      .accept('text/html')
      .expect(401, /Admin token/);
    await project.get(path).expect(401);
    await system.admin.get(path).expect(200);
    await visitor().get(path).set('Cookie', `other=1; ${cookie}`).expect(200);
  }
  await clientFor(system.url, 'sw_unknown').post('/admin/login').expect(401);
  await visitor().get('/v1/admin/projects').set('Cookie', cookie).expect(401);
});

test('the cookie is not the token, hides from scripts, and is Secure behind TLS', async () => {
  const [plain] = (await logIn()).headers['set-cookie'];
  expect(plain).not.toContain(system.admin.token);
  expect(plain.split('; ')).toEqual(expect.arrayContaining(['HttpOnly', 'SameSite=Lax', 'Path=/admin']));
  expect(plain).not.toContain('Secure');
  expect((await logIn({ 'X-Forwarded-Proto': 'https' })).headers['set-cookie'][0]).toContain('; Secure');
});

test('a login holds in another api process, until it expires or the token changes', async () => {
  const cookie = cookieOf(await logIn());
  const status = async (url, value) => (await visitor(url).get('/admin').set('Cookie', value)).status;
  expect(await status((await system.addApi()).url, cookie)).toBe(200);
  expect(await status((await system.addApi({ SENDWELL_ADMIN_TOKEN: 'n'.repeat(32) })).url, cookie)).toBe(401);
  expect(await status(system.url, cookie.replace('=1', '=2'))).toBe(401);
  const [name] = cookie.split('=');
  const expiring = (at) =>
    `${name}=${at}.${createHmac('sha256', system.admin.token).update(`login ${name} ${at}`).digest('base64url')}`;
  expect(await status(system.url, expiring(Date.now() + 60_000))).toBe(200);
  expect(await status(system.url, expiring(Date.now() - 60_000))).toBe(401);
});

test('without an admin token in the settings, it is closed and says why', async () => {
  const { url } = await system.addApi({ SENDWELL_ADMIN_TOKEN: '' });
  const cookie = cookieOf(await logIn());
  for (const path of closedPaths) await visitor(url).get(path).set('Cookie', cookie).expect(401);
  await clientFor(url, system.admin.token)
    .post('/admin/login')
    .expect(401, /SENDWELL_ADMIN_TOKEN/);
  await clientFor(url, project.token)
    .post('/admin/login')
    .expect(401, /SENDWELL_ADMIN_TOKEN/);
});

describe('a login by API key', () => {
  async function logInWith(scopes) {
    const key = await system.key(project, scopes, 'support');
    const cookie = cookieOf(await key.post('/admin/login').expect(200));
    return { key, cookie, call: (method, path) => visitor()[method](`/admin${path}`).set('Cookie', cookie) };
  }

  test("has that key's project and scopes, and nothing of the installation", async () => {
    const other = await system.project();
    const id = await project.send({ url: 'http://127.0.0.1:9/', delay: '1h' });
    const { key, cookie, call } = await logInWith(['read']);
    expect(cookie).not.toContain(key.token);
    expect((await call('get', '/api/session').expect(200)).body.data).toMatchObject({
      actor: { type: 'key', id: key.keyId, name: 'support' },
      project: { id: project.id },
      scopes: ['read'],
    });
    const own = `/api/projects/${project.id}`;
    await call('get', `${own}/requests/${id}`).expect(200);
    await call('get', `${own}/requests/${id}/payload`).expect(403);
    await call('get', `${own}/signing-secrets`).expect(403);
    await call('post', `${own}/requests/${id}/cancel`).expect(403);
    await call('get', `/api/projects/${other.id}/requests`).expect(404);

    const full = await logInWith(['send', 'read', 'manage', 'payloads']);
    await full.call('post', `${own}/requests/${id}/cancel`).expect(200);
    await full.call('post', `/api/admin/projects/${project.id}/keys`).expect(403);
    for (const path of [
      '/api/overview',
      '/api/admin/projects',
      `/api/deliveries/${id}`,
      '/queues',
      '/queues/api/queues',
    ])
      await full.call('get', path).expect(403);
  });

  test('cannot be edited into that of the admin or of another key', async () => {
    const [{ key, cookie }, wider] = [await logInWith(['read']), await system.key(project)];
    for (const edited of [cookie.replace(`.${key.keyId}`, ''), cookie.replace(key.keyId, wider.keyId)])
      await visitor().get('/admin/api/session').set('Cookie', edited).expect(401);
  });

  test('ends in every api process as soon as the key is revoked', async () => {
    const { key, cookie } = await logInWith(['read']);
    const { url } = await system.addApi();
    const session = () => visitor(url).get('/admin/api/session').set('Cookie', cookie);
    await session().expect(200);
    await system.admin.delete(`/v1/admin/projects/${project.id}/keys/${key.keyId}`).expect(200);
    await session().expect(401);
    await key.post('/admin/login').expect(401);
  });

  test('needs the scope read', async () => {
    await (await system.key(project, ['send'])).post('/admin/login').expect(403, /scope read/);
  });
});

test.each([
  [{ 'Sec-Fetch-Site': 'cross-site' }, 403],
  [{ 'Sec-Fetch-Site': 'same-site' }, 403],
  [{ Origin: 'https://other.example' }, 403],
  [{ Origin: 'null' }, 403],
  [{ 'Sec-Fetch-Site': 'same-origin' }, 201],
  [{ Origin: 'http://console.example', Host: 'console.example' }, 201],
  [{ Origin: 'http://console.example', 'X-Forwarded-Host': 'console.example' }, 201],
])('a write with %j is answered %i', async (headers, status) => {
  const Cookie = cookieOf(await logIn());
  await visitor()
    .post('/admin/api/admin/projects')
    .set({ Cookie, ...headers })
    .send({ name: 'a' })
    .expect(status);
});

test.each(['/admin', '/admin/login', '/admin/queues'])(
  '%s allows no foreign or inline script, and no framing',
  async (path) => {
    const { headers, text } = await system.admin.get(path).expect(200);
    const directives = headers['content-security-policy'].split('; ');
    expect(directives).toEqual(
      expect.arrayContaining(["default-src 'none'", "frame-ancestors 'none'", "connect-src 'self'"]),
    );
    expect(directives).toContainEqual(expect.stringMatching(/^script-src '(self|sha256-[^']+)'$/));
    expect(text).not.toMatch(/(href|src)="(https?:)?\/\//);
  },
);

test('a route acts for the project in its path', async () => {
  const other = await system.project();
  const id = await project.send({ url: 'http://127.0.0.1:9/' });
  await system.admin.get(`/admin/api/projects/${project.id}/requests/${id}`).expect(200);
  expect((await system.admin.get(`/admin/api/deliveries/${id}`)).body.data).toEqual({ project_id: project.id });
  for (const path of [
    `projects/${other.id}/requests/${id}`,
    `projects/${project.id}/callbacks/${id}`,
    'projects/%00/requests',
    'projects/%E0/requests',
    'deliveries/req_0',
    'nothing',
  ])
    await system.admin.get(`/admin/api/${path}`).expect(404);
  await system.admin.get('/admin/api/overview?range=1y').expect(422);
  await system.admin.get('/admin/assets/missing.js').expect(404);
});

describe('Bull Board', () => {
  test('shows the three queues and changes nothing', async () => {
    await system.admin.put('/admin/queues/api/queues/due/pause').expect(403);
    await system.admin.put('/admin/queues/api/queues/pause').expect(403);
    const { queues } = (await system.admin.get('/admin/queues/api/queues').expect(200)).body;
    expect(queues).toMatchObject(
      ['due', 'timers', 'schedules'].map((name) => ({ name, readOnlyMode: true, isPaused: false })),
    );
    await system.admin.get('/admin/queues/api/queues?activeQueue=%25').expect(404);
  });

  test('says so while Redis is down, and the console goes on', async () => {
    const { url } = await system.addApi({ REDIS_URL: `redis://127.0.0.1:${await freePort()}` });
    const admin = clientFor(url, system.admin.token);
    await admin
      .get('/admin/queues')
      .accept('text/html')
      .expect(503, /Redis is unreachable/);
    await admin
      .get('/admin/queues/api/queues')
      .expect(503, /REDIS_UNAVAILABLE/)
      .expect('Retry-After', '5');
    expect((await admin.get('/admin/api/overview').expect(200)).body.data.is_redis_ready).toBe(false);
  });
});
