import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import { alertingProject } from '../support/alerts.ts';
import { age, schedulesOf } from '../support/schedules.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => void (system = await startSystem({ deliverers: 2, sweeps: true })));
afterAll(() => system.close());

const sum = (alerts) => alerts.reduce((total, { count }) => total + count, 0);
const makeDue = (id) => age(system, id, 3600);

/** Puts the destinations with these numbers in the state that a deliverer would report. */
const report = (project, from, to, status) =>
  system.sql(
    `INSERT INTO destination (project_id, origin, held_since, response_status, response_at)
     SELECT $1, 'https://t' || n || '.test', CASE WHEN $4 = 503 THEN now() END, $4, now() FROM generate_series($2::int, $3) AS n
     ON CONFLICT (project_id, origin) DO UPDATE
     SET held_since = excluded.held_since, response_status = excluded.response_status, response_at = now()`,
    [project.id, from, to, status],
  );

test.concurrent('1,667 destinations go down and come back in a few alerts, which count them all', async () => {
  const { project, told } = await alertingProject(system);
  for (const [type, status] of [
    ['destination.down', 503],
    ['destination.recovered', 200],
  ]) {
    await report(project, 1, 1667, status);
    await until(() => told(type).length > 4 || sum(told(type)) === 1667);
    expect(told(type).length).toBe(1);
    const [alert] = told(type);
    expect(alert).toMatchObject({ subject_count: 1667, origin: alert.subjects[0].origin });
    expect(alert.text).toMatch(/1667 destinations.*and 1664 more/);
    expect(JSON.stringify(alert).length).toBeLessThan(64_000);
  }
  await report(project, 2000, 2000, 503);
  await until(() => told('destination.down').some(({ text }) => text.includes('https://t2000.test is down')));
  await report(project, 2000, 2000, 200);
  await until(() => told('destination.recovered').some(({ text }) => text.includes('https://t2000.test is back')));
});

test.concurrent('after three alerts of a type the rest wait and are summed, while other types go on', async () => {
  const { project, told } = await alertingProject(system);
  const disable = (...ids) =>
    raiseAlerts(
      system.api.store.db,
      ids.map((endpoint_id) => ({
        project_id: project.id,
        type: 'endpoint.disabled',
        subject: endpoint_id,
        facts: { endpoint_id, name: null, tenant: null, reason: 'gone' },
      })),
    );
  await disable('a', 'b', 'c');
  await until(() => told().length === 3);
  await disable('d', 'e');
  await report(project, 1, 1, 503);
  await until(() => told('destination.down').length === 1);
  expect(
    told('endpoint.disabled')
      .map(({ endpoint_id }) => endpoint_id)
      .sort(),
  ).toEqual(['a', 'b', 'c']);

  await system.sql(
    `UPDATE alert_setting SET rested_at = (SELECT jsonb_object_agg(key, value::float8 - 60000) FROM jsonb_each(rested_at))
     WHERE project_id = $1`,
    [project.id],
  );
  const summary = await until(() => told('endpoint.disabled')[3]);
  expect(summary).toMatchObject({ count: 2, subjects: [{ endpoint_id: 'd' }, { endpoint_id: 'e' }] });
});

test.concurrent(
  "alerts and log lines name an endpoint's tenant, key and host, and nothing else of its URL",
  async () => {
    const { project, told } = await alertingProject(system);
    let status = 503;
    const partner = await system.receiver(() => status);
    const fields = { key: 'orders', tenant: 'acme', url: `${partner.url}/private-path?token=private-query` };
    const { id } = (await project.post('/v1/endpoints', fields).expect(201)).body.data;
    const request = { endpoint: id, max_attempts: 50, backoff: { initial_ms: 50, max_ms: 50 } };
    await project.post('/v1/requests/batch', { requests: Array(10).fill(request) }).expect(201);
    await until(() => told('destination.down')[0]);
    status = 400;
    await until(() => told('destination.recovered')[0] && told('deliveries.failed')[0]);

    const endpoint = { id, tenant: 'acme', key: 'orders', host: new URL(partner.url).host };
    for (const alert of told()) {
      expect(alert.endpoint).toMatchObject(endpoint);
      expect(alert.text).toContain(`endpoint orders of acme at ${endpoint.host}`);
    }
    const lines = system.logs.filter(({ origin }) => origin === `endpoint/${id}`);
    expect(lines.map(({ message }) => message).join()).toMatch(/attempt.*keeps failing.*is back/);
    for (const line of lines) expect(line.endpoint).toMatchObject(endpoint);
    expect(JSON.stringify([told(), lines])).not.toContain('private-');
  },
);

test.concurrent('a schedule follows the key of a deleted endpoint, and alerts while no endpoint has it', async () => {
  const { project, told } = await alertingProject(system);
  const [partner, schedules] = [await system.receiver(), schedulesOf(project)];
  const create = async (key, path) =>
    (await project.post('/v1/endpoints', { key, url: partner.url + path }).expect(201)).body.data;
  await create('old', '/first');
  const { id } = await schedules.create({ name: 'sync', request: { endpoint: 'old', headers: { A: 'kept' } } });
  await project.patch('/v1/endpoints/old', { key: 'e' }).expect(200);
  await project.delete('/v1/endpoints/e').expect(200);
  await create('old', '/unrelated');
  await makeDue(id);
  const alert = await until(() => told('schedule.failed')[0]);
  expect(alert).toMatchObject({ schedule_id: id, name: 'sync', error: expect.stringContaining('endpoint') });

  const second = await create('e', '/second');
  await makeDue(id);
  expect(await partner.received()).toMatchObject([{ url: '/second', headers: { a: 'kept' } }]);
  expect((await schedules.read(id)).request.endpoint).toBe(second.id);

  await project.delete('/v1/endpoints/e').expect(200);
  await create('e', '/third');
  await schedules.patch(id, { name: 'renamed' });
  await schedules.act(id, 'trigger', 201);
  expect((await partner.received(2))[1]).toMatchObject({ url: '/third', headers: { a: 'kept' } });
});

test.concurrent('a schedule that cannot be opened, or whose URL group is gone, raises an alert', async () => {
  const { project, told } = await alertingProject(system);
  const { url } = await system.receiver();
  const { id } = await schedulesOf(project).create({ name: 'damaged', request: { url } });
  await system.sql(`UPDATE schedule SET template = template || '\\x00'::bytea WHERE id = $1`, [id]);
  await project.post('/v2/topics/group/endpoints', { endpoints: [{ url }] }).expect(200);
  await project.post('/v2/schedules/group', 'hi').set('Upstash-Cron', '0 0 1 1 *').expect(201);
  await project.delete('/v2/topics/group').expect(200);
  await system.sql(`UPDATE schedule SET next_run_at = date_trunc('ms', now()) WHERE project_id = $1`, [project.id]);
  await until(() => new Set(told('schedule.failed').map(({ schedule_id }) => schedule_id)).size === 2);
});

test('a schedule under an encryption key that no deliverer has raises an alert', async () => {
  const { project, told } = await alertingProject(system);
  const { id } = await schedulesOf(project).create({ request: { url: (await system.receiver()).url } });
  await system.sql(`UPDATE schedule SET template = overlay(template PLACING 'none' FROM 2) WHERE id = $1`, [id]);
  await age(system, id, 7200);
  await system.addDeliverer();
  expect((await until(() => told('schedule.failed')[0])).error).toContain('encryption key');
});
