import { verifyDelivery } from '@sendwell/sdk/index';
import { noteLateWork } from '@sendwell/store/alerts/backlog';
import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const SECRET = 'T0/B0/very-secret';

let system;
beforeAll(async () => void (system = await startSystem({ deliverers: 2 })));
afterAll(() => system.close());

/** A new project whose alerts go to a receiver of its own. */
async function alerting({ plan = {}, respond = () => 200 } = {}) {
  const [project, slack] = await Promise.all([system.project(plan), system.receiver(respond)]);
  await project.put('/v1/alerts', { url: `${slack.url}/${SECRET}` }).expect(200);
  const causes = () => system.sql('SELECT * FROM alert_cause WHERE project_id = $1', [project.id]);
  return {
    project,
    slack,
    causes,
    alerts: async (count) => (await slack.received(count)).map(({ text }) => JSON.parse(text)),
    /** The types of all alerts that were made, oldest first. */
    made: async () => (await project.get('/v1/alerts')).body.data.recent.map(({ type }) => type).reverse(),
    endQuiet: () => system.sql('UPDATE alert_cause SET quiet_until = now() WHERE project_id = $1', [project.id]),
  };
}

const sendMany = (project, count, request) =>
  project.post('/v1/requests/batch', { requests: Array(count).fill(request) }).expect(201);

test.concurrent('the first failure is told at once, and further ones are summed into one alert', async () => {
  const { project, slack, alerts, causes, endQuiet, made } = await alerting({ plan: { monthly_requests: 31 } });
  const partner = await system.receiver(() => 400);
  const id = await project.send({ url: `${partner.url}/private?token=1` });
  const [first] = await alerts(1);
  expect(first).toMatchObject({ type: 'deliveries.failed', project_id: project.id, count: 1, latest: { id } });
  expect(first.text).toContain(`${id} to ${partner.url} (HTTP 400 Bad Request)`);
  const { current } = (await project.get('/v1/signing-secrets')).body.data;
  const [{ body, headers, url }] = slack.arrivals;
  expect(url).toBe(`/${SECRET}`);
  expect(await verifyDelivery({ body, headers }, { secrets: current })).toMatchObject({
    webhookId: headers['webhook-id'],
  });

  await sendMany(project, 29, { url: partner.url });
  await project.send({ url: partner.url, delay: '1h', expires_at: new Date().toISOString() });
  await until(async () => (await causes())[0].unsent === 30);
  expect(await made()).toEqual(['deliveries.failed']);
  await endQuiet();
  expect((await alerts(2))[1]).toMatchObject({ type: 'deliveries.failed', count: 30 });
  expect((await project.get('/v1/usage')).body.data.monthly_requests.used).toBe(31);
});

test.concurrent('two deliverers raise one alert and one recovery, even about the host that gets alerts', async () => {
  let isDown = true;
  const { project, slack, made } = await alerting({ respond: ({ url }) => (url === '/work' && isDown ? 503 : 200) });
  const told = (type) => until(() => slack.arrivals.find(({ text }) => text.includes(`"type":"${type}"`)));
  await sendMany(project, 40, { url: `${slack.url}/work`, max_attempts: 50, backoff: { initial_ms: 50, max_ms: 50 } });
  expect(JSON.parse((await told('destination.down')).text)).toMatchObject({ origin: slack.url, error: 'HTTP 503' });
  isDown = false;
  expect(JSON.parse((await told('destination.recovered')).text)).toMatchObject({ origin: slack.url });
  await until(async () => (await project.get('/v1/requests?status=succeeded')).body.data.items.length === 40);
  expect(await made()).toEqual(['destination.down', 'destination.recovered']);
});

test.concurrent('a destination that flaps is told once more, and its last alert gives its real state', async () => {
  const { project, alerts, causes, endQuiet, made } = await alerting();
  async function become(state) {
    await system.sql(
      `INSERT INTO destination (project_id, origin, held_since, response_status, response_at)
       VALUES ($1, 'https://partner.test', CASE WHEN $2 THEN now() END, CASE WHEN $2 THEN 503 ELSE 200 END, now())
       ON CONFLICT (project_id, origin) DO UPDATE
       SET held_since = excluded.held_since, response_status = excluded.response_status, response_at = now()`,
      [project.id, state === 'down'],
    );
    await until(async () => ((await causes())[0].down_since !== null) === (state === 'down'));
  }
  for (const state of ['down', 'up', 'down', 'up']) await become(state);
  expect(await made()).toEqual(['destination.down', 'destination.recovered']);
  await endQuiet();
  await alerts(4);
  expect((await made()).slice(2)).toEqual(['destination.down', 'destination.recovered']);
});

test.concurrent('an alert that fails raises none, and its URL is nowhere to be read', async () => {
  const echo = ({ url }) => ({ status: 308, headers: { Location: url }, body: `Cannot POST ${url}` });
  const { project, slack, causes } = await alerting({ respond: echo });
  const { id } = (await project.post('/v1/alerts/test').expect(201)).body.data;
  const read = async (path) => (await project.get(path).expect(200)).body.data;
  await until(async () => (await read(`/v1/deliveries/${id}`)).status === 'failed');
  expect(await causes()).toEqual([]);
  expect(await read('/v1/alerts')).toMatchObject({
    url: `${slack.url}/[REDACTED]`,
    recent: [{ id, type: 'test', status: 'failed', response_status: 308 }],
  });
  expect((await read('/v1/requests')).items).toEqual([]);

  const tables = await system.sql(`SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`);
  const rows = await system.sql(
    tables.map(({ tablename }) => `SELECT t::text FROM ${tablename} t`).join(' UNION ALL '),
  );
  const everything = JSON.stringify([rows, system.logs]);
  expect(everything).toContain(id);
  expect(everything).not.toContain('very-secret');
  expect(everything).not.toContain(Buffer.from(SECRET).toString('hex'));
});

test.concurrent("an endpoint's name stays text, and a waiting alert follows a change of URL", async () => {
  const { project, slack } = await alerting({ respond: () => 500 });
  const name = '<!channel> <https://evil.test|click>\n& more';
  const facts = { endpoint_id: 'ep_1', name, tenant: null, reason: 'gone' };
  await raiseAlerts(system.api.store.db, [
    { project_id: project.id, type: 'endpoint.disabled', subject: 'ep_1', facts },
  ]);
  await slack.received();
  const working = await system.receiver();
  await project.put('/v1/alerts', { url: working.url }).expect(200);
  const alert = JSON.parse((await working.received())[0].text);
  expect(alert).toMatchObject({ type: 'endpoint.disabled', name, mrkdwn: false });
  expect(alert.text).toContain('&lt;!channel&gt; &lt;https://evil.test|click&gt; &amp; more');
});

test.concurrent('late work raises one alert, which names the queue that could have started', async () => {
  const { project, alerts, made } = await alerting();
  await project.put('/v1/queues/slow', { parallelism: 1 }).expect(200);
  for (const queue of ['slow', 'plain']) await project.send({ url: 'http://127.0.0.1:1', queue, delay: '1h' });
  // No wake-up is published, so the work stays where it is.
  await system.sql(
    `WITH settings AS (UPDATE queue SET updated_at = now() - interval '1 hour' WHERE project_id = $1)
     UPDATE work SET status = 'queued', due_at = now() - CASE queue WHEN 'slow' THEN 20 ELSE 10 END * interval '1 minute'
     WHERE project_id = $1`,
    [project.id],
  );
  for (let check = 0; check < 2; check++) {
    await system.sql('UPDATE alert_setting SET backlog_checked_at = NULL WHERE project_id = $1', [project.id]);
    await noteLateWork(system.api.store.db);
    const text = expect.stringContaining('for 10 minutes');
    expect(await alerts(1)).toMatchObject([{ type: 'backlog.late', queue: 'plain', text }]);
  }
  expect(await made()).toEqual(['backlog.late']);
});

test.concurrent('a plan that refuses work raises one alert for each of its limits', async () => {
  const { project, alerts, made } = await alerting({ plan: { monthly_requests: 3, max_unfinished: 1 } });
  const later = { url: 'http://127.0.0.1:1', delay: '1h' };
  await project.send(later);
  for (const size of [1, 1, 5, 5])
    await project.post('/v1/requests/batch', { requests: Array(size).fill(later) }).expect(429);
  const told = (await alerts(2)).map(({ resource, limit }) => `${resource} ${limit}`);
  expect(told.sort()).toEqual(['max_unfinished 1', 'monthly_requests 3']);
  expect(await made()).toEqual(['plan.exhausted', 'plan.exhausted']);
});

test.concurrent('the URL passes the guard, and without one nothing is noted', async () => {
  const { project, causes } = await alerting();
  await project.put('/v1/alerts', { url: 'http://hooks.example.com/x' }).expect(422, /HTTPS/);
  await project.delete('/v1/alerts').expect(200);
  await project.get('/v1/alerts').expect(404);
  await project.delete('/v1/alerts').expect(404);
  await project.post('/v1/alerts/test').expect(404, /PUT \/v1\/alerts/);
  await project.reaches(await project.send({ url: (await system.receiver(() => 400)).url }), 'failed');
  expect(await causes()).toEqual([]);
});
