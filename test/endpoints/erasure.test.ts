import { Keyring } from '@sendwell/core/keyring';
import { loadSettings } from '@sendwell/core/settings';
import { readTables } from '@sendwell/store/db/tables';
import { dataOf, endpointProject, portalOf, startEndpointSystem } from '../support/endpoints.ts';
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';

let system, keyring;
beforeAll(async () => {
  system = await startEndpointSystem();
  keyring = new Keyring(loadSettings(system.env).encryptionKeys);
});
afterAll(() => system.close());

/** The tables that hold the text, openly or sealed. */
async function tablesWith(text) {
  const found = [];
  for (const { name, owner, sealed } of await readTables({ query: system.sql })) {
    const holds = (row) =>
      JSON.stringify(row).includes(text) ||
      sealed.some((column) => row[column]?.length > 0 && keyring.open(row[column], row[owner]).includes(text));
    if ((await system.sql(`SELECT * FROM ${name}`)).some(holds)) found.push(name);
  }
  return found;
}

/** Waits for the deliverer's second pass, which it brings forward. */
const finished = ({ id }) =>
  until(async () => {
    await system.sql(`UPDATE erasure SET due_at = now() WHERE project_id = $1 AND due_at < now() + interval '6 s'`, [
      id,
    ]);
    return (await system.sql('SELECT FROM erasure WHERE project_id = $1', [id])).length === 0;
  });

/** Gives the customer a bit of everything, each piece with its name in it. */
async function plant(project, receiver, name) {
  const url = `${receiver.url}/${name}`;
  const input = {
    url,
    tenant: name,
    key: `${name}-prod`,
    name,
    event_types: ['*'],
    metadata: { name },
    max_attempts: 1,
  };
  const create = () => dataOf(project.post('/v1/endpoints', input).set('Idempotency-Key', `${name.length} endpoint`));
  const endpoint = await create();
  await dataOf(project.patch(`/v1/endpoints/${input.key}`, { url: `${url}/moved`, parallelism: 5 }));
  const old = await project.endpoint({ url, tenant: name, key: `${name}-old` });
  await project.delete(`/v1/endpoints/${old.id}`).expect(200);
  const publish = () =>
    project.publish({ tenant: name, data: name, metadata: { name }, idempotency_key: `${name.length}` });
  const event = await publish();
  await project.send({
    url,
    tenant: name,
    body: name,
    keep_response: true,
    callback_url: `${receiver.url}/callback`,
    max_attempts: 1,
  });
  await project.send({ endpoint: endpoint.id, body: name, delay: '1d' });
  const schedule = {
    name: 'digest',
    timing: { type: 'cron', expression: '0 0 1 1 *' },
    request: { endpoint: endpoint.id, body: name },
  };
  await dataOf(project.post('/v1/schedules', schedule));
  await project.listed(`tenant=${name}&status=failed`, 2);
  await dataOf(project.post('/v1/requests/replay', { filter: { tenant: name } }));
  await project.listed(`tenant=${name}&status=failed`, 4);
  const portal = await portalOf(system, project, name);
  await portal.get(`/events/${event.id}/payload`).expect(200);
  await until(async () => (await project.read(`/stats?tenant=${name}`)).items.length > 0);
  return { endpoint, event, portal, create, publish };
}

const echo = ({ url, text }) => (url === '/callback' || url === '/alerts' ? 200 : { status: 400, body: text });

test.concurrent('after a tenant is erased nothing of it is stored, and all of another still is', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver(echo)];
  await project.put('/v1/alerts', { url: `${receiver.url}/alerts` }).expect(200);
  const [gone] = await Promise.all([plant(project, receiver, 'vanishing'), plant(project, receiver, 'remaining-one')]);
  const held = await tablesWith('vanishing');
  expect(held).toEqual(
    expect.arrayContaining([
      'attempt',
      'audit_entry',
      'deleted_endpoint_key',
      'endpoint_move',
      'idempotency_record',
      'schedule',
      'stat',
    ]),
  );
  const before = await project.listed('tenant=remaining-one', 5);

  expect(await dataOf(project.delete('/v1/tenants/vanishing'))).toEqual({ erased: true, count: 7 });
  await project.get(`/v1/events/${gone.event.id}`).expect(404);
  await project.get(`/v1/endpoints/${gone.endpoint.id}`).expect(404);
  await gone.portal.get('/endpoints').expect(401);
  await finished(project);
  expect(await tablesWith('vanishing')).toEqual([]);
  expect(await tablesWith('remaining-one')).toEqual(
    expect.arrayContaining(held.filter((name) => !/^(alert_cause|stat_change)$/.test(name))),
  );
  expect(await project.listed('tenant=remaining-one', 5)).toEqual(before);

  expect([await gone.create(), await gone.publish()]).toEqual(
    [gone.endpoint, gone.event].map(({ id }) => ({ id, erased: true })),
  );
  expect(await tablesWith('vanishing')).toEqual([]);
  const entry = (await project.read('/audit')).items.find(({ action }) => action === 'eraseTenant');
  expect(entry).toMatchObject({
    action: 'eraseTenant',
    actor: { type: 'key' },
    details: { count: 7 },
    resource_id: expect.stringMatching(/^erased-/),
  });
});

test.concurrent(
  'an erasure that is cut short is finished by a deliverer, and spares a new tenant of that name',
  async () => {
    const [project, receiver] = [await endpointProject(system), await system.receiver(echo)];
    const { event } = await plant(project, receiver, 'cut-short');
    const api = await system.addApi();
    const transaction = api.store.db.transaction.bind(api.store.db);
    jest
      .spyOn(api.store.db, 'transaction')
      .mockImplementationOnce(transaction)
      .mockRejectedValue(new Error('The process dies'));
    const response = await fetch(`${api.url}/v1/tenants/cut-short`, {
      method: 'DELETE',
      headers: { authorization: `Bearer ${project.token}` },
    });
    expect(response.status).toBe(500);
    expect(await tablesWith(event.id)).toContain('record');

    await project.read('/endpoints');
    const fresh = await project.publish({ tenant: 'cut-short' });
    await finished(project);
    expect((await project.read('/events')).items).toMatchObject([{ id: fresh.id }]);
    expect(await tablesWith('cut-short')).toEqual(['event']);
  },
);

test.concurrent('erasing a running delivery sends no callback, and its key goes on to the next', async () => {
  const gate = latch();
  const [project, receiver] = [
    await endpointProject(system),
    await system.receiver(({ url }) => (url === '/1' ? gate : 200)),
  ];
  const send = (n, more) => project.send({ url: `${receiver.url}/${n}`, concurrency_key: 'k', ...more });
  const id = await send(1, { metadata: { user: 42 }, callback_url: `${receiver.url}/callback` });
  const next = await send(2);
  await receiver.received();
  const erase = (more) =>
    dataOf(project.post('/v1/deliveries/erase', { kind: 'all', filter: { 'metadata.user': 42 }, ...more }));
  expect([await erase({ dry_run: true }), await erase()]).toMatchObject([{ count: 1 }, { count: 1 }]);
  gate.open(200);
  await project.get(`/v1/deliveries/${id}`).expect(404);
  await project.reaches(next, 'succeeded');
  await finished(project);
  expect(receiver.arrivals.map(({ url }) => url)).toEqual(['/1', '/2']);
  expect(await tablesWith(id)).toEqual([]);
});

test.concurrent('an event goes with its deliveries or with the last of them, and a step takes its run', async () => {
  const [project, stranger] = [await endpointProject(system), await endpointProject(system)];
  const endpoints = await Promise.all(
    [1, 2].map(() => project.endpoint({ url: 'http://127.0.0.1:9/', event_types: ['*'] })),
  );
  const [first, second] = [await project.publish({ delay: '1d' }), await project.publish({ delay: '1d' })];
  await stranger.delete(`/v1/events/${first.id}`).expect(404);
  await (await system.key(project, ['send', 'read'])).delete(`/v1/events/${first.id}`).expect(403);
  expect(await dataOf(project.delete(`/v1/events/${first.id}`))).toMatchObject({ count: 2 });
  for (const [{ id }, status] of [
    [endpoints[0], 200],
    [endpoints[1], 404],
  ]) {
    await dataOf(project.post('/v1/deliveries/erase', { kind: 'request', filter: { endpoint_id: id } }));
    await project.get(`/v1/events/${second.id}`).expect(status);
  }

  await project
    .post('/v2/trigger/http://127.0.0.1:9/', { text: 'in the journal' })
    .set('Upstash-Delay', '1d')
    .expect(201);
  expect(await tablesWith('in the journal')).toEqual(['workflow_entry']);
  expect(await dataOf(project.post('/v1/deliveries/erase', { kind: 'step', all: true }))).toMatchObject({ count: 1 });
  expect(await tablesWith('in the journal')).toEqual([]);
});
