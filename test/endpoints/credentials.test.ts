import { once } from 'node:events';
import https from 'node:https';
import { endpointProject, startEndpointSystem } from '../support/endpoints.ts';
import { makeCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

const SECRET = 'client secret+/&';

/** A partner that gives out tokens at /token, and elsewhere takes those that are still valid. */
async function startPartner({ expires_in = 3600, takesBasic = true } = {}) {
  const partner = { valid: new Set(), issued: 0, rejected: 0 };
  function grant({ headers, text }) {
    const form = new URLSearchParams(text);
    const basic = new URLSearchParams(`s=${atob(headers.authorization?.slice(6) ?? '').split(':')[1]}`).get('s');
    if ((takesBasic ? basic : form.get('client_secret')) !== SECRET || form.get('scope') !== 'a b')
      return { status: 401, body: JSON.stringify({ error: 'invalid_client', error_description: SECRET }) };
    const access_token = `issued-token-${++partner.issued}`;
    partner.valid.add(access_token);
    return { status: 200, body: JSON.stringify({ access_token, expires_in }) };
  }
  const receiver = await system.receiver((arrival) => {
    if (arrival.url === '/token') return grant(arrival);
    const token = arrival.headers.authorization.slice(7);
    if (partner.valid.has(token) && arrival.url !== '/never') return 200;
    partner.rejected++;
    return { status: 401, body: `Bad token ${token}` };
  });
  const auth = {
    type: 'oauth2',
    token_url: `${receiver.url}/token`,
    client_id: 'id',
    client_secret: SECRET,
    scope: 'a b',
  };
  return Object.assign(partner, { url: receiver.url, auth });
}

const sendMany = (project, { id }, length) =>
  project.post('/v1/requests/batch', { requests: Array(length).fill({ endpoint: id }) }).expect(201);

test.concurrent('one token serves all, and a 401 renews it once without spending an attempt', async () => {
  const [project, partner] = [await endpointProject(system), await startPartner({ takesBasic: false })];
  const endpoint = await project.endpoint({ url: partner.url, auth: partner.auth, max_attempts: 1 });
  await sendMany(project, endpoint, 30);
  await project.listed('status=succeeded', 30);
  await project.change(endpoint, { name: 'The token survives this' });
  await project.reaches(await project.send({ endpoint: endpoint.id }), 'succeeded');
  expect(partner.issued).toBe(1);
  partner.valid.clear();
  await sendMany(project, endpoint, 30);
  await project.listed('status=succeeded', 61);
  expect(partner.issued).toBe(2);

  const refused = await project.reaches(await project.send({ endpoint: endpoint.id, path: '/never' }), 'failed');
  expect([partner.issued, refused.attempts]).toMatchObject([3, [{ response_excerpt: 'Bad token [REDACTED]' }]]);
  expect(JSON.stringify(system.logs)).not.toMatch(/issued-token|client secret/);
});

test.concurrent('a token that has run out is replaced before the partner can refuse it', async () => {
  const [project, partner] = [await endpointProject(system), await startPartner({ expires_in: '2' })];
  const { id } = await project.endpoint({ url: partner.url, auth: partner.auth });
  await project.reaches(await project.send({ endpoint: id }), 'succeeded');
  partner.valid.clear();
  await project.reaches(await project.send({ endpoint: id, delay: '2s' }), 'succeeded');
  expect(partner).toMatchObject({ issued: 2, rejected: 0 });
});

test.concurrent('without a token the work waits and the endpoint says why, until the secret is put right', async () => {
  const [project, partner] = [await endpointProject(system), await startPartner()];
  const auth = { ...partner.auth, client_secret: 'wrong' };
  const endpoint = await project.endpoint({ url: partner.url, auth, max_attempts: 1 });
  await sendMany(project, endpoint, 20);
  const reason = await until(async () => (await project.read(`/endpoints/${endpoint.id}`)).status_reason);
  expect(reason).toBe('No OAuth2 token: The token URL answered HTTP 401 (invalid_client)');
  const [{ id }] = await project.listed('', 20);
  await until(async () => (await project.detail(id)).waiting?.reason === 'no_token');
  expect((await project.change(endpoint, { auth: partner.auth })).status_reason).toBe(null);
  await project.listed('status=succeeded', 20);
  expect(partner.rejected).toBe(0);
});

test.concurrent('each endpoint shows its own certificate, on connections that nothing else uses', async () => {
  const [own, first, second] = await Promise.all([makeCertificate(), makeCertificate(), makeCertificate()]);
  const seen = [];
  const server = https.createServer({ ...own, requestCert: true, rejectUnauthorized: false }, (req, res) => {
    seen.push(req.socket.getPeerX509Certificate()?.toString().trim());
    res.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const project = await endpointProject(system);
    const url = `https://127.0.0.1:${server.address().port}`;
    const [a, b, anonymous, distrustful] = await Promise.all(
      [first, second, {}, { ca: first.cert }].map((tls) => project.endpoint({ url, tls: { ca: own.cert, ...tls } })),
    );
    const deliver = async (to, status) => project.reaches(await project.send({ ...to, max_attempts: 1 }), status);
    for (const { id } of [a, b, anonymous, a]) await deliver({ endpoint: id }, 'succeeded');
    await project.change(a, { tls: { ...second, ca: '[REDACTED]' } });
    await deliver({ endpoint: a.id }, 'succeeded');
    for (const to of [{ url }, { endpoint: distrustful.id }])
      expect((await deliver(to, 'failed')).error_message).toMatch(/self.signed/);
    expect(seen).toEqual([first, second, {}, first, second].map(({ cert }) => cert?.trim()));
  } finally {
    server.close().closeAllConnections();
  }
});
