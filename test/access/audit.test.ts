import { pruneAuditEntries } from '@sendwell/store/projects/audit';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { clientFor } from '../support/client.ts';
import { startSystem } from '../support/system.ts';

let system, url;
beforeAll(async () => {
  system = await startSystem();
  ({ url } = await system.receiver(() => 400));
});
afterAll(() => system.close());

const auditOf = async (client, query = '') => (await client.get(`/v1/audit?${query}`).expect(200)).body.data.items;
const actionsOf = async (client, query?) => (await auditOf(client, query)).map((entry) => entry.action).reverse();

async function drain(pruning) {
  while (!(await pruning.next()).done);
}

test('a payload is given byte for byte, and who read it is listed', async () => {
  const project = await system.project();
  const support = await system.key(project, ['read', 'payloads'], 'support');
  const body_base64 = Buffer.from([0, 255, 13, 10]).toString('base64');
  const later = { url, delay: '1h', headers: { Authorization: 'Bearer hidden' } };
  const id = await project.send({ ...later, raw_body_base64: body_base64, content_type: 'image/png' });
  const response = await support.get(`/v1/requests/${id}/payload`).expect(200);
  expect(response.body.data).toEqual({ content_type: 'image/png', body_base64 });
  expect(await auditOf(support, `resource_id=${id}`)).toEqual([
    {
      id: expect.stringMatching(/^aud_/),
      created_at: expect.any(String),
      actor: { type: 'key', id: support.keyId, name: 'support' },
      action: 'getRequestPayload',
      method: 'GET',
      path: `/v1/requests/${id}/payload`,
      resource_id: id,
      details: {},
      request_id: response.body.request_id,
    },
  ]);
  const empty = await support.get(`/v1/requests/${await project.send(later)}/payload`).expect(200);
  expect(empty.body.data).toEqual({ content_type: null, body_base64: '' });
  await support.get(`/v1/requests/${await system.send(later)}/payload`).expect(404);
  expect(await auditOf(support, `actor_id=${support.keyId}`)).toHaveLength(2);
});

test('reading a secret is listed, from the API, the console and the portal alike', async () => {
  const project = await system.project();
  const { id } = (await project.post('/v1/endpoints', { url, tenant: 'acme' }).expect(201)).body.data;
  const link = (await project.post('/v1/tenants/acme/portal').expect(201)).body.data.url;
  const inConsole = `/admin/api/projects/${project.id}`;
  for (const path of ['/v1/signing-secrets', `/v1/endpoints/${id}/secret`, '/v2/keys'])
    await project.get(path).expect(200);
  for (const path of ['/signing-secrets', '/qstash/keys']) await system.admin.get(inConsole + path).expect(200);
  await clientFor(system.url, link.split('#token=')[1]).get(`/portal/api/endpoints/${id}/secret`).expect(200);
  const reads = (await auditOf(project)).filter(({ method }) => method === 'GET').reverse();
  expect(reads.map(({ actor, action, resource_id }) => [actor.type, action, resource_id])).toEqual([
    ['key', 'getSigningSecrets', null],
    ['key', 'getEndpointSecret', id],
    ['key', 'qstash.keys', null],
    ['admin', 'getSigningSecrets', null],
    ['admin', 'getQstashKeys', null],
    ['tenant', 'getEndpointSecret', id],
  ]);
});

test('sends, reads, refusals, dry runs and idempotent repeats are not listed', async () => {
  const project = await system.project();
  const id = await project.send({ url });
  await project.reaches(id, 'failed');
  await project.post(`/v2/publish/${url}`, 'a').set('Upstash-Delay', '1h').expect(201);
  await project.post(`/v1/requests/${id}/cancel`).expect(409);
  await project.post('/v1/requests/replay', { all: true, dry_run: true }).expect(200);
  await project.post('/v1/schedules/preview', { timing: { type: 'interval', every_seconds: 60 } }).expect(200);
  for (const path of ['/v1/signing-secrets/rotate', `/v1/requests/${id}/replay`]) {
    const post = () => project.post(path).set('Idempotency-Key', path);
    expect((await post()).body.data).toEqual((await post()).body.data);
  }
  expect(await actionsOf(project)).toEqual(['createProject', 'rotateSigningSecret', 'replayRequest']);
});

test('changes through /v1, /v2, the admin routes and the console are listed, without their values', async () => {
  const project = await system.project();
  const key = await system.key(project, ['send', 'manage'], 'deploy');
  const request = { url: `${url}/private`, body: 'private', headers: { A: 'private' } };
  const timing = { type: 'interval', every_seconds: 3600 };
  const schedule = (await key.post('/v1/schedules', { name: 'n', key: 'k', timing, request }).expect(201)).body.data;
  await key.post('/v1/schedules/k/pause').expect(200);
  await key.send({ url, delay: '1h', queue: 'mail' });
  await key.post('/v1/requests/cancel', { filter: { queue: 'mail' } }).expect(200);
  await key.post('/v2/queues', { queueName: 'q' }).expect(200);
  const options = { 'Upstash-Cron': '0 0 1 1 *', 'Upstash-Schedule-Id': 'yearly' };
  await key.post(`/v2/schedules/${request.url}?private`, 'private').set(options).expect(201);
  await key.delete('/v2/messages?label=old').expect(200);
  await system.admin.post(`/admin/api/projects/${project.id}/queues/a%20b/pause`).expect(200);
  await system.admin.delete(`/v1/admin/projects/${project.id}/keys/${key.keyId}`).expect(200);

  const entries = (await auditOf(project)).reverse();
  const [admin, deploy] = [{ type: 'admin', name: 'admin' }, { name: 'deploy' }];
  expect(entries).toMatchObject([
    { actor: admin, action: 'createProject', resource_id: project.id },
    { actor: admin, action: 'createApiKey', details: { created_id: key.keyId, scopes: ['send', 'manage'] } },
    { actor: deploy, resource_id: schedule.id, details: { fields: ['name', 'timing', 'request', 'key'] } },
    { actor: deploy, path: '/v1/schedules/k/pause', resource_id: schedule.id },
    { actor: deploy, action: 'cancelRequests', details: { filter: { queue: 'mail' }, count: 1 } },
    { actor: deploy, action: 'qstash.queues', method: 'POST', resource_id: 'q' },
    { actor: deploy, path: '/v2/schedules', resource_id: 'yearly' },
    { actor: deploy, path: '/v2/messages', details: { filter: { label: 'old' }, count: 0 } },
    { actor: admin, action: 'pauseQueue', path: '/v1/queues/a%20b/pause', resource_id: 'a b' },
    { actor: admin, action: 'revokeApiKey', resource_id: key.keyId },
  ]);
  expect(JSON.stringify(entries)).not.toMatch(/private|sw_/);
  const page = (await project.get('/v1/audit?limit=9').expect(200)).body.data;
  expect(await actionsOf(project, `cursor=${page.next_cursor}`)).toEqual(['createProject']);
});

test('if no entry can be written, a payload is withheld and a change is refused', async () => {
  const project = await system.project();
  const key = await system.key(project, ['manage', 'payloads']);
  const id = await project.send({ url, delay: '1h', raw_body: 'private' });
  await system.sql(`ALTER TABLE audit_entry ADD CONSTRAINT broken CHECK (resource_id <> '${id}')`);
  expect((await key.get(`/v1/requests/${id}/payload`)).body).toMatchObject({ success: false, data: null });
  await key.post(`/v1/requests/${id}/cancel`).expect(503);
  expect((await project.detail(id)).status).toBe('scheduled');
});

test('a change stays listed, as unconfirmed, if nothing can be written after it', async () => {
  const project = await system.project();
  const id = await project.send({ url, delay: '1h' });
  await system.sql(
    `ALTER TABLE audit_entry ADD CHECK (resource_id <> '${id}' OR details ->> 'unconfirmed' IS NOT NULL)`,
  );
  await project.post(`/v1/requests/${id}/cancel`).expect(200);
  const [entry] = await auditOf(project);
  expect(entry).toMatchObject({ action: 'cancelRequest', resource_id: id, details: { unconfirmed: true } });
});

test('entries are deleted with their project, and when they pass retention', async () => {
  const [kept, deleted] = [await system.project(), await system.project()];
  await system.admin.delete(`/v1/admin/projects/${deleted.id}`).expect(200);
  await drain(purgeDeletedProjects(system.api.store.db));
  expect(await system.sql('SELECT FROM audit_entry WHERE project_id = $1', [deleted.id])).toEqual([]);

  const createdAt = Date.parse((await auditOf(kept))[0].created_at);
  await drain(pruneAuditEntries(system.api.store.db, new Date(createdAt)));
  expect(await actionsOf(kept)).toEqual(['createProject']);
  await drain(pruneAuditEntries(system.api.store.db, new Date(createdAt + 1)));
  expect(await actionsOf(kept)).toEqual([]);
});
