import { dataOf, endpointProject, portalOf, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { makeCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

const SECRET = 'k9+Zq/w3r==';
const json = (status, body, headers?) => ({ status, headers, body: JSON.stringify(body) });
const GRANTED = json(200, { access_token: 'good', expires_in: 3600 });
const INVALID_CLIENT = json(401, { error: 'invalid_client' });

/** An endpoint with a token server that answers `grant(call)`, and an API that answers `serve(token, arrival)`. */
async function setUp(grant, serve = () => 200, { auth: more, ...input } = {}) {
  const project = await endpointProject(system);
  const issuer = await system.receiver(({ headers, text, index }) => {
    const basic = headers.authorization?.startsWith('Basic ') ? atob(headers.authorization.slice(6)) : undefined;
    return grant({ basic, form: Object.fromEntries(new URLSearchParams(text)), headers, index });
  });
  const api = await system.receiver((arrival) => serve(arrival.headers.authorization.slice(7), arrival));
  const auth = { type: 'oauth2', token_url: issuer.url, client_id: 'id', client_secret: SECRET, ...more };
  const endpoint = await project.endpoint({ url: api.url, auth, max_attempts: 1, ...input });
  const send = (path?) => project.send({ endpoint: endpoint.id, path });
  const ends = async (status, path?) => project.reaches(await send(path), status);
  const reason = () => project.shows(endpoint, ({ status_reason }) => status_reason);
  return { project, issuer, api, auth, endpoint, send, ends, reason };
}

const numbered = ({ index }) => json(200, { access_token: `token-${index}` });

test.concurrent('a token that is repeated with no life left is not sent', async () => {
  const { ends, api } = await setUp(({ index }) =>
    json(200, index === 0 ? { access_token: 'dead', expires_in: 0 } : { access_token: 'new', expires_in: 3599 }),
  );
  expect((await ends('succeeded')).attempts).toHaveLength(1);
  expect(api.arrivals.map(({ headers }) => headers.authorization)).toEqual(['Bearer new']);
});

test.concurrent('an API that refuses every token does not get a new one for each request', async () => {
  const { project, endpoint, issuer } = await setUp(numbered, () => 401, { parallelism: 1 });
  await project.post('/v1/requests/batch', { requests: Array(20).fill({ endpoint: endpoint.id }) }).expect(201);
  await project.listed('status=failed', 20);
  // The first, one in its place, and on a slow machine one after each pause.
  expect(issuer.arrivals.length).toBeLessThan(6);
});

test.concurrent('a 403 renews a token as a 401 does, unless it asks for a wait', async () => {
  let valid = 'token-0';
  const { ends, issuer } = await setUp(numbered, (token, { url }) => {
    if (url === '/limited') return json(403, {}, { 'Retry-After': '60' });
    return token === valid ? 200 : 403;
  });
  await ends('succeeded');
  for (valid of ['token-1', 'token-2']) await ends('succeeded');
  await ends('failed', '/limited');
  expect(issuer.arrivals).toHaveLength(3);
});

test.concurrent('work that has had no token for six hours spends its attempts', async () => {
  const { project, endpoint, send, reason } = await setUp(() => INVALID_CLIENT);
  const id = await send();
  await reason();
  expect((await project.detail(id)).attempts).toEqual([]);
  await system.sql(`UPDATE endpoint SET token_error_since = now() - interval '361 minutes' WHERE id = $1`, [
    endpoint.id,
  ]);
  expect(await project.reaches(id, 'failed')).toMatchObject({
    failure_reason: 'exhausted',
    error_message: expect.stringContaining('invalid_client'),
  });
});

test.concurrent("the token URL's Retry-After is obeyed", async () => {
  const { project, issuer, send, reason } = await setUp(() => json(429, {}, { 'Retry-After': '300' }));
  const id = await send();
  expect(await reason()).toMatch(/HTTP 429/);
  const { created_at } = await project.detail(id);
  // It is put off for two seconds at a time, so by then it has looked for a token again.
  const first = Date.parse(
    await until(async () => {
      const { next_attempt_at } = await project.detail(id);
      return next_attempt_at > new Date(Date.parse(created_at) + 1500).toISOString() && next_attempt_at;
    }),
  );
  await until(async () => Date.parse((await project.detail(id)).next_attempt_at) > first);
  expect(issuer.arrivals).toHaveLength(1);
});

test.concurrent.each([
  ['does not percent-decode Basic', ({ basic }) => (basic === `id:${SECRET}` ? GRANTED : INVALID_CLIENT)],
  ['refuses Basic with a 200', ({ form }) => (form.client_secret === SECRET ? GRANTED : json(200, { error: 'no' }))],
])('a server that %s gives a token', async (_, grant) => {
  const { ends, api } = await setUp(grant);
  await ends('succeeded');
  expect(api.arrivals[0].headers.authorization).toBe('Bearer good');
});

test.concurrent('of several refusals, the one that says most is shown', async () => {
  const { send, reason } = await setUp(({ basic }) => (basic ? INVALID_CLIENT : json(400, { error: 'invalid_scope' })));
  await send();
  expect(await reason()).toBe('No OAuth2 token: The token URL answered HTTP 400 (invalid_scope)');
});

test.concurrent('params and headers reach only the token URL, and are kept as secrets', async () => {
  const more = { params: { resource: 'https://hidden.example/é' }, headers: { 'X-Gateway-Key': 'hidden-key' } };
  const { project, endpoint, issuer, api, ends } = await setUp(() => GRANTED, undefined, { auth: more });
  const { auth } = endpoint;
  expect(auth).toMatchObject({ params: { resource: '[REDACTED]' }, headers: { 'X-Gateway-Key': '[REDACTED]' } });
  await project.change(endpoint, { auth: { ...auth, scope: 'more' } });
  await ends('succeeded');
  expect(new URLSearchParams(issuer.arrivals[0].text).get('resource')).toBe(more.params.resource);
  expect(issuer.arrivals[0].headers['x-gateway-key']).toBe('hidden-key');
  expect(JSON.stringify([api.arrivals, system.logs, await system.sql('SELECT * FROM endpoint')])).not.toContain(
    'hidden',
  );

  const refused = async (body) => Object.keys(await problemsOf(project.patch(`/v1/endpoints/${endpoint.id}`, body)));
  const kept = ['auth.client_secret', 'auth.params.resource', 'auth.headers.X-Gateway-Key'];
  expect(await refused({ auth: { ...auth, token_url: `${api.url}/token` } })).toEqual(kept);
  expect(await refused({ auth, url: issuer.url })).toEqual(expect.arrayContaining(kept));
  expect(await refused({ auth: { ...auth, params: { client_id: 'x' } } })).toEqual(['auth.params.client_id']);
  expect(await refused({ auth: { ...auth, headers: { 'content-type': 'a/b' } } })).toEqual(['auth.headers']);
});

test.concurrent('with a certificate, the client needs no secret', async () => {
  const tls = await makeCertificate();
  const { project, endpoint, issuer, ends } = await setUp(() => GRANTED, undefined, {
    auth: { client_secret: null },
    tls,
  });
  expect(endpoint.auth.client_secret).toBe(null);
  await ends('succeeded');
  expect(issuer.arrivals).toMatchObject([{ text: 'grant_type=client_credentials&client_id=id' }]);
  expect(issuer.arrivals[0].headers.authorization).toBeUndefined();
  const problems = await problemsOf(project.patch(`/v1/endpoints/${endpoint.id}`, { tls: null }));
  expect(Object.keys(problems)).toEqual(['auth.client_secret']);
});

test.concurrent("a tenant cannot ask for another token with the operator's credentials", async () => {
  const { project, endpoint } = await setUp(() => GRANTED, undefined, { tenant: 't', tls: await makeCertificate() });
  const portal = await portalOf(system, project, 't');
  const patch = (body) => portal.patch(`/endpoints/${endpoint.id}`, body);
  await dataOf(patch({ name: 'Mine', auth: endpoint.auth }));
  for (const change of [{ scope: 'admin' }, { params: { resource: 'other' } }, { headers: { 'X-Account': 'other' } }]) {
    const { status, body } = await patch({ auth: { ...endpoint.auth, ...change } });
    expect([status, Object.keys(body.error.details)]).toEqual([422, ['auth.client_secret', 'tls']]);
  }
});
