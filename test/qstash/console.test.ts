// The console's actions that would take effect again if they were repeated.
import { randomUUID } from 'node:crypto';
import { until } from '../support/until.ts';
import { ofRun, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

const poster =
  ({ system, project }, path, body, key = randomUUID()) =>
  () =>
    system.admin.post(`/admin/api/projects/${project.id}/qstash/${path}`, body).set('Idempotency-Key', key);

/** Makes the call several times at once. Each must succeed with the same data, which is returned. */
async function together(post) {
  const responses = await Promise.all(Array.from({ length: 4 }, () => post().expect(200)));
  const [first, ...others] = responses.map(({ body }) => body.data);
  for (const data of others) expect(data).toEqual(first);
  return first;
}

/** Counts the updates of a table's rows that meet a condition. Each is slowed, so that the calls overlap. */
async function countUpdates({ system, project }, table, condition) {
  await system.sql(`
    CREATE TABLE updates_of_${table} ();
    CREATE FUNCTION note_${table}() RETURNS trigger LANGUAGE plpgsql AS
      'BEGIN INSERT INTO updates_of_${table} DEFAULT VALUES; PERFORM pg_sleep(0.1); RETURN NULL; END';
    CREATE TRIGGER note AFTER UPDATE ON ${table} FOR EACH ROW
      WHEN (NEW.project_id = '${project.id}' AND ${condition}) EXECUTE FUNCTION note_${table}()`);
  return async () => (await system.sql(`SELECT FROM updates_of_${table}`)).length;
}

test('a rate is reset once', async () => {
  const parts = await setUp();
  await parts.project.post('/v2/flowControl/k/pin?rate=5&period=600').expect(200);
  const resets = await countUpdates(parts, 'queue', `NEW.name LIKE '%/k'`);
  await together(poster(parts, 'flowControl/k/resetRate'));
  expect(await resets()).toBe(1);
});

test('a message is made due once', async () => {
  const parts = await setUp();
  const { project, url } = parts;
  await project.post('/v2/queues', { queueName: 'held' }).expect(200);
  await project.post('/v2/queues/held/pause').expect(200);
  const { body } = await project.post(`/v2/enqueue/held/${url}`).set('Upstash-Delay', '1d').expect(201);
  const moves = await countUpdates(parts, 'record', 'NEW.scheduled_at IS DISTINCT FROM OLD.scheduled_at');
  const path = `/admin/api/projects/${project.id}/deliveries/${body.messageId}/send-now`;
  const key = randomUUID();
  const sendNow = () => parts.system.admin.post(path).set('Idempotency-Key', key);
  expect(await together(sendNow)).toMatchObject({ id: body.messageId, status: 'queued' });
  expect(await moves()).toBe(1);
});

test('a failure function runs again once', async () => {
  const parts = await setUp();
  const { project, url, receiver, trigger, reaches } = parts;
  const { dlqId } = await reaches(await trigger(url), 'RUN_FAILED');
  const hasFailed = () =>
    until(async () => (await project.get('/v2/workflows/dlq?failureFunctionState=CALLBACK_FAIL')).body.messages[0]);
  await hasFailed();
  const before = receiver.arrivals.length;
  const post = poster(parts, `workflows/dlq/callback/${dlqId}`);
  await together(post);
  await hasFailed();
  await post().expect(200);
  await hasFailed();
  expect(receiver.arrivals).toHaveLength(before + 1);
});

test('a notify wakes each run once, though it takes several commits and the runs wait again', async () => {
  const parts = await setUp();
  const { app, url, project, trigger, waiting } = parts;
  // The SDK would take seconds to decode these journals, and block the event loop that it shares with the api.
  const waits = new Map();
  app.other = async ({ headers }) => {
    const id = headers['upstash-workflow-runid'];
    waits.set(id, (waits.get(id) ?? 0) + 1);
    const step = { stepId: waits.get(id), stepName: 'wait', stepType: 'Wait', concurrent: 1 };
    await project.post('/v2/wait/a/b', { url, timeout: '1h', step }).set(ofRun(id)).expect(201);
    return 200;
  };
  // With this much data, one commit takes at most nine runs.
  const event_data = 'x'.repeat(1_000_000);
  const ids = await Promise.all(Array.from({ length: 10 }, () => trigger(url)));
  await waiting('a/b', 10);
  const post = poster(parts, 'notify', { event_id: 'a/b', event_data });
  expect(await together(post)).toEqual({ count: 10 });
  await waiting('a/b', 10);
  expect((await post().expect(200)).body.data).toEqual({ count: 10 });
  await waiting('a/b', 10);
  expect(ids.map((id) => waits.get(id))).toEqual(Array(10).fill(2));
});
