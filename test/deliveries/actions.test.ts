import { Sendwell } from '@sendwell/sdk/index';
import { publish, untilListed } from '../support/deliveries.ts';
import { dataOf } from '../support/flow.ts';
import { jobsProject } from '../support/jobs.ts';
import { useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

const act = (project, action, body) => dataOf(project.post(`/v1/deliveries/${action}`, { kind: 'all', ...body }));

test.concurrent(
  'one call cancels every kind, and one replays them within the plan, a job under its own id',
  async () => {
    const { system } = await setUp();
    const project = await jobsProject(system, () => 200, { monthly_requests: 4 });
    const { url } = project.receiver;
    await project.send({ url, delay: '1h' });
    await publish(project, url, { 'Upstash-Delay': '1h' });
    const job = await project.enqueue({ delay_ms: 3_600_000 });
    const { counted } = await act(project, 'cancel', { all: true, dry_run: true });
    expect(await act(project, 'cancel', { all: true, counted })).toEqual({ count: 3, skipped: 0, dry_run: false });
    const replay = { kind: 'all', filter: { status: 'cancelled' } };
    await project.post('/v1/deliveries/replay', replay).expect(429);
    await system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { monthly_requests: 5 } }).expect(200);
    expect(await act(project, 'replay', replay)).toMatchObject({ count: 3, skipped: 0 });
    expect((await untilListed(project, 'status=succeeded', 3)).map(({ id }) => id)).toContain(job.id);
    await project.post(`/v1/deliveries/${job.id}/replay`).expect(409, /has succeeded/);
  },
);

test.concurrent('send now needs the scope and the project, keeps order, and waits for a paused queue', async () => {
  const { system, project } = await setUp();
  const { deliveries } = new Sendwell({ url: system.url, apiKey: project.token });
  const receiver = await system.receiver();
  await project.put('/v1/queues/line', { ordered: true }).expect(200);
  await project.post('/v1/queues/line/pause').expect(200);
  const ids = [];
  for (const [body, delay] of [[3, '1h'], [4, '1h'], [1], [2]])
    ids.push(await project.send({ url: receiver.url, queue: 'line', body, delay }));
  await (await system.key(project, ['send', 'read'])).post(`/v1/deliveries/${ids[0]}/send-now`).expect(403);
  await (await system.project()).post(`/v1/deliveries/${ids[0]}/send-now`).expect(404);
  expect(await deliveries.sendNow(ids[2])).toMatchObject({ waiting: { reason: 'queue_paused' } });
  expect(await deliveries.sendNowMany({ kind: 'all', all: true })).toMatchObject({ count: 2 });
  await project.post('/v1/queues/line/resume').expect(200);
  expect((await receiver.received(4)).map(({ text }) => text)).toEqual(['1', '2', '3', '4']);
  await project.reaches(ids[0], 'succeeded');
  await project.post(`/v1/deliveries/${ids[0]}/send-now`).expect(409, /is succeeded/);
});

test.concurrent("send now ends a sleep but not a wait, and a step's other actions name its run", async () => {
  const { project, serve, trigger, waiting, client, resultOf } = await setUp();
  const run = await trigger(
    serve(async (context) => {
      await context.sleep('nap', '1h');
      return (await context.waitForEvent('wait', 'go', { timeout: '1h' })).timeout;
    }),
  );
  const [sleep] = await untilListed(project, 'status=scheduled');
  await project.post(`/v1/deliveries/${sleep.id}/cancel`).expect(409, new RegExp(`DELETE /v2/workflows/runs/${run}`));
  await project.post(`/v1/deliveries/${sleep.id}/replay`).expect(409, /dlq.resume.run_/);
  await project.post('/v1/deliveries/cancel', { kind: 'step', all: true }).expect(409, /workflows.runs/);
  expect(await act(project, 'cancel', { filter: { status: 'scheduled' } })).toMatchObject({ count: 0, skipped: 1 });
  await project.post(`/v1/deliveries/${sleep.id}/send-now`).expect(200);
  await waiting('go');
  const [timeout] = await untilListed(project, 'status=scheduled');
  await project.post(`/v1/deliveries/${timeout.id}/send-now`).expect(409, /notify/);
  expect(await act(project, 'send-now', { all: true })).toMatchObject({ count: 0, skipped: 1 });
  await client.notify({ eventId: 'go' });
  expect(await resultOf(run)).toBe(false);
});

test.concurrent('a sleep that was sent now is over, also when its run fails and is resumed', async () => {
  const { project, serve, trigger, reaches, client, resultOf } = await setUp();
  let isBroken = true;
  const run = await trigger(
    serve(async (context) => {
      await context.sleep('nap', '1h');
      return context.run('work', () => (isBroken ? Promise.reject(new Error('Not yet')) : 'done'));
    }),
    { retries: 0 },
  );
  const [sleep] = await untilListed(project, 'status=scheduled');
  await project.post(`/v1/deliveries/${sleep.id}/send-now`).expect(200);
  const { dlqId } = await reaches(run, 'RUN_FAILED');
  isBroken = false;
  const { workflowRunId } = await client.dlq.resume({ dlqId });
  expect((await project.get('/v1/deliveries?status=scheduled')).body.data.items).toEqual([]);
  expect(await resultOf(workflowRunId)).toBe('done');
});

test.concurrent('a bulk replay skips a message that was deleted from the dead-letter queue', async () => {
  const { system, project } = await setUp();
  const { url } = await system.receiver(() => 400);
  const [deleted] = [await publish(project, url), await publish(project, url)];
  await untilListed(project, 'status=failed', 2);
  await project.delete(`/v2/dlq/${deleted}`).expect(200);
  expect(await act(project, 'replay', { filter: { failing: true } })).toMatchObject({ count: 1, skipped: 1 });
  await project.post(`/v1/deliveries/${deleted}/replay`).expect(201);
});

test.concurrent('an alert is cancelled and replayed', async () => {
  const { system, project } = await setUp();
  const receiver = await system.receiver(() => ({ status: 503, headers: { 'retry-after': '600' } }));
  await project.put('/v1/alerts', { url: receiver.url }).expect(200);
  await project.send({ url: (await system.receiver(() => 400)).url });
  const [{ id }] = await untilListed(project, 'kind=alert&failing=true');
  await project.post(`/v1/deliveries/${id}/cancel`).expect(200);
  receiver.respond = () => 200;
  await project.post(`/v1/deliveries/${id}/replay`).expect(201);
  await untilListed(project, 'kind=alert&status=succeeded');
});

test.concurrent.each(['request', 'job'])(
  'a scheduled %s carries its planned time, also on a retry sent now',
  async (kind) => {
    const { system } = await setUp();
    const project = await jobsProject(system, () => ({ status: 503, headers: { 'retry-after': '600' } }));
    const work = { request: { url: project.receiver.url }, job: { operation_id: 'work', user_id: 'u' } }[kind];
    const schedule = { name: 'nightly', timing: { type: 'interval', every_seconds: 3600 }, [kind]: work };
    const { id } = await dataOf(project.post('/v1/schedules', schedule), 201);
    const run = await dataOf(project.post(`/v1/schedules/${id}/trigger`), 201);
    await untilListed(project, 'failing=true');
    expect(await act(project, 'send-now', { filter: { failing: true } })).toMatchObject({ count: 1 });
    const times = (await project.receiver.received(2)).map(({ headers }) => headers['sendwell-scheduled-at']);
    expect(times).toEqual([run.scheduled_at, run.scheduled_at]);
  },
);
