import { alertingProject } from '../support/alerts.ts';
import { dataOf } from '../support/endpoints.ts';
import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

const SLOW_RETRY = { backoff: { initial_ms: 3_600_000, max_ms: 3_600_000 } };

const show = (project, id) => dataOf(project.get(`/v1/deliveries/${id}`));
const listed = async (project, query, path = 'deliveries') => (await dataOf(project.get(`/v1/${path}?${query}`))).items;
const idsOf = (items) => items.map(({ id }) => id);
const untilListed = (project, query, count) =>
  until(async () => {
    const items = await listed(project, query);
    return items.length === count && items;
  });
const locate = (system, id) => system.admin.get(`/admin/api/deliveries/${id}`);

test.concurrent('failing finds what failed or waits after a failure, in lists and bulk calls', async () => {
  const { system, project } = await setUp();
  const { url } = await system.receiver((arrival) => Number(arrival.url.slice(1)));
  const done = await project.send({ url: `${url}/200` });
  const failed = await project.send({ url: `${url}/400` });
  const retrying = await project.send({ url: `${url}/500`, ...SLOW_RETRY });
  const later = await project.send({ url: `${url}/200`, delay: '1h' });
  await project.reaches(done, 'succeeded');
  const items = await untilListed(project, 'failing=true', 2);
  const common = { kind: 'request', failing: true, belongs_to: null, endpoint_name: null };
  expect(items).toMatchObject([
    { ...common, id: retrying, last_error: expect.stringContaining('500'), next_attempt_at: expect.any(String) },
    { ...common, id: failed, last_error: expect.stringContaining('400'), next_attempt_at: null },
  ]);
  expect(await show(project, retrying)).toMatchObject(items[0]);
  expect(await listed(project, 'failing=true', 'requests')).toEqual(items);
  expect(idsOf(await listed(project, 'failing=true&status=scheduled'))).toEqual([retrying]);
  expect(await listed(project, 'failing=false')).toMatchObject(
    [later, done].map((id) => ({ id, failing: false, last_error: null })),
  );
  await project.get('/v1/deliveries?failing=yes').expect(422, /true or false/);
  await project.post('/v1/requests/cancel', { filter: { failing: null } }).expect(422);
  await project.post('/v1/requests/cancel', { filter: { failing: true } }).expect(200, /"count":1/);
  expect(await show(project, retrying)).toMatchObject({ status: 'cancelled', failing: false });
});

test.concurrent('a failed step is listed with its run, which the admin finds by id or by name', async () => {
  const { system, project, receiver, trigger, reaches } = await setUp();
  const name = await trigger(`${receiver.url}/missing`, { body: 'private words' });
  await reaches(name, 'RUN_FAILED');
  const [{ id: run }] = await system.sql('SELECT id FROM workflow_run WHERE name = $1', [name]);
  const [failureFunction, step] = await untilListed(project, `failing=true&host=${new URL(receiver.url).host}`, 2);
  expect(failureFunction).toMatchObject({ kind: 'step_callback', belongs_to: { type: 'run', id: run } });
  expect(step).toMatchObject({ kind: 'step', belongs_to: { type: 'run', id: run } });
  expect(idsOf(await listed(project, `kind=step,step,job&queue=${step.queue}`))).toEqual([step.id]);
  expect(await listed(project, 'kind=request,job')).toEqual([]);
  expect(JSON.stringify(await show(await system.key(project, ['read']), step.id))).not.toContain('private');
  for (const id of [run, name, step.id]) expect(await dataOf(locate(system, id))).toEqual({ project_id: project.id });
  for (const id of ['run_0', 'wfr_0', 'evt_0', 'ep_0', 'scd_0', 'constructor']) await locate(system, id).expect(404);
});

test.concurrent('requests and messages are linked with their callbacks both ways', async () => {
  const { system, project, qstash } = await setUp();
  const { url } = await system.receiver((arrival) => (arrival.url === '/told' ? 400 : 200));
  const request = await project.send({ url, callback_url: `${url}/told` });
  const { messageId } = await qstash.publish({
    url,
    callback: `${url}/told`,
    headers: { 'Upstash-Callback-Retries': '0' },
  });
  // Metadata that looks like a callback's makes no link.
  const lookalike = await project.send({ url, metadata: { request_id: request } });
  const callbacks = await untilListed(project, 'failing=true', 2);
  for (const id of [request, messageId]) {
    const callback = callbacks.find(({ belongs_to }) => belongs_to.id === id);
    expect(callback.belongs_to.type).toBe('delivery');
    expect((await show(project, id)).callbacks).toEqual([{ id: callback.id, status: 'failed' }]);
  }
  expect(await show(project, lookalike)).toMatchObject({ belongs_to: null, callbacks: [] });
});

test.concurrent('a request names its event or schedule and its endpoint, and the admin finds those', async () => {
  const { system, project, qstash } = await setUp();
  const { url } = await system.receiver(() => 500);
  const endpoints = [];
  for (const names of [{ name: 'Billing', key: 'a' }, { key: 'b' }, {}])
    endpoints.push(await dataOf(project.post('/v1/endpoints', { url, event_types: ['*'], ...names, ...SLOW_RETRY })));
  const event = await dataOf(project.post('/v1/events', { type: 'thing.done', data: {} }));
  const items = await untilListed(project, 'failing=true', 3);
  expect(items.map(({ endpoint_name }) => endpoint_name).sort()).toEqual([new URL(url).host, 'Billing', 'b']);
  expect(await listed(project, 'failing=true&endpoint_id=b')).toMatchObject([
    { belongs_to: { type: 'event', id: event.id } },
  ]);
  expect((await dataOf(project.get(`/v1/events/${event.id}`))).requests).toEqual(items.reverse());

  const timing = { type: 'cron', expression: '0 0 1 1 *' };
  const schedule = await dataOf(project.post('/v1/schedules', { name: 'yearly', timing, request: { url } }));
  await dataOf(project.post(`/v1/schedules/${schedule.id}/trigger`));
  expect((await listed(project, 'limit=1'))[0].belongs_to).toEqual({ type: 'schedule', id: schedule.id });
  const { scheduleId } = await qstash.schedules.create({ destination: url, cron: '0 0 1 1 *' });
  const source = await dataOf(project.post('/v1/sources', { key: 'payments', scheme: 'stripe', secret: 'whsec_1' }));
  for (const id of [endpoints[0].id, event.id, source.id, schedule.id, scheduleId])
    expect(await dataOf(locate(system, id))).toEqual({ project_id: project.id });
});

test.concurrent("a job's parameters and an alert's URL stay hidden, and the alert says what failed", async () => {
  const { system } = await setUp();
  const jobs = await jobsProject(system, () => 400);
  const job = await jobs.reaches(await jobs.enqueue({ request: { query: { word: 'private' } } }), 'dead');
  const detail = await show(await system.key(jobs, ['read']), job.id);
  expect(detail).toMatchObject({ kind: 'job', url: jobs.receiver.url, failing: true });
  expect(JSON.stringify(detail)).not.toContain('private');
  expect([idsOf(await jobs.list('failing=true')), await jobs.list('failing=false')]).toEqual([[job.id], []]);

  const { project } = await alertingProject(system, { path: '/private' });
  const failed = await project.send({ url: jobs.receiver.url });
  const [{ id }] = await untilListed(project, 'kind=alert&status=succeeded', 1);
  const shown = await show(await system.key(project, ['read']), id);
  expect(shown.alert).toMatchObject({
    type: 'deliveries.failed',
    text: expect.stringContaining(`${failed} to ${jobs.receiver.url}`),
    latest: { id: failed },
  });
  expect(JSON.stringify(shown)).not.toContain('private');
});

test.concurrent('a message or a step says which paused queue or flow-control key holds it', async () => {
  const { project, qstash, url, trigger } = await setUp();
  const flowControl = { key: 'slow', parallelism: 1 };
  await project.post('/v2/queues', { queueName: 'mail', paused: true }).expect(200);
  await project.post('/v2/flowControl/slow/pause').expect(200);
  await qstash.queue({ queueName: 'mail' }).enqueue({ url });
  await qstash.publish({ url, flowControl });
  await trigger(url, { flowControl });
  const reasons = async (queue) =>
    Promise.all((await listed(project, `queue=${queue}`)).map(async ({ id }) => (await show(project, id)).waiting));
  expect(await reasons('qstash/queue/mail')).toMatchObject([
    { reason: 'queue_paused', message: 'Its queue is paused' },
  ]);
  expect(await reasons('qstash/flow/slow')).toMatchObject(
    Array(2).fill({ reason: 'queue_paused', message: 'Its flow-control key is paused' }),
  );
});
