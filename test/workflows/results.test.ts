// A step's result is kept, and counts for the run and the step that made it.
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';
import { SDK_0_2, SDK_1_3, stepsOf, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

test.concurrent.each([SDK_1_3, SDK_0_2])(
  'a step of a cancelled run does not count for the next run of its id, in version $version',
  async (sdk) => {
    const { project, serve, trigger, resultOf } = await setUp(sdk);
    const [began, mayEnd] = [latch(), latch()];
    const url = serve((context) =>
      context.run('a', async () => {
        if (context.requestPayload.isOld) await (began.open(), mayEnd);
        return context.requestPayload;
      }),
    );
    const id = await trigger(url, { workflowRunId: 'same', body: { isOld: true } });
    await began;
    await project.delete(`/v2/workflows/runs/${id}`).expect(200);
    await trigger(url, { workflowRunId: 'same', body: { isOld: false }, delay: '1s' });
    mayEnd.open();
    expect(await resultOf(id)).toEqual({ isOld: false });
  },
);

test.concurrent('the end of a cancelled run does not finish the next run of its id, which waits for it', async () => {
  const { system, project, serve, trigger, resultOf } = await setUp();
  const [began, mayEnd] = [latch(), latch()];
  const url = serve(async (context) => {
    await context.run('a', () => 1);
    if (context.requestPayload === 'old') await (began.open(), mayEnd);
    return context.requestPayload;
  });
  const id = await trigger(url, { workflowRunId: 'same', body: 'old' });
  await began;
  await project.delete(`/v2/workflows/runs/${id}`).expect(200);
  await trigger(url, { workflowRunId: 'same', body: 'new' });
  const putOff = `SELECT FROM work WHERE project_id = $1 AND status = 'scheduled'`;
  await until(async () => (await system.sql(putOff, [project.id])).length > 0);
  mayEnd.open();
  expect(await resultOf(id)).toBe('new');
});

test.concurrent('a result is stored though the project has reached max_unfinished, and is charged', async () => {
  const { system, project, qstash, url, run } = await setUp(SDK_1_3, { plan: { max_unfinished: 2 } });
  const route = (context) => context.run('fill', async () => (await qstash.publish({ url, delay: '1h' }), 'done'));
  expect(await run(route)).toBe('done');
  const [{ used }] = await system.sql('SELECT sum(used)::int AS used FROM usage WHERE project_id = $1', [project.id]);
  expect(used).toBe(3);
  await qstash.publish({ url, delay: '1h' });
  await expect(qstash.publish({ url, delay: '1h' })).rejects.toMatchObject({ status: 429 });
});

test.concurrent('a result and the end of a run are stored though calls_per_second is used up', async () => {
  const { system, project, url, serve, trigger, resultOf } = await setUp();
  const setLimit = (calls_per_second) =>
    system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { calls_per_second } }).expect(200);
  const useUp = () =>
    until(async () => (await project.post('/v2/batch', [{ destination: url }])).status === 429, { timeoutMs: 20_000 });
  const id = await trigger(
    serve(async (context) => {
      await context.run('a', async () => void (await setLimit(1), await useUp()));
      await useUp();
      return 'done';
    }),
  );
  const running = 'SELECT FROM workflow_run WHERE name = $1 AND finished_at IS NULL';
  await until(async () => (await system.sql(running, [id])).length === 0);
  await setLimit(null);
  expect(await resultOf(id)).toBe('done');
});

test.concurrent("a result that comes when the month's requests are used up is kept for the resume", async () => {
  const { system, project, client, serve, trigger, reaches, resultOf } = await setUp(SDK_1_3, {
    plan: { monthly_requests: 1 },
  });
  let runs = 0;
  const { dlqId } = await reaches(await trigger(serve((context) => context.run('a', () => ++runs))), 'RUN_FAILED');
  await system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { monthly_requests: 10 } }).expect(200);
  expect(await resultOf((await client.dlq.resume(dlqId)).workflowRuns[0].workflowRunId)).toBe(1);
});

test.concurrent.each([
  ['call', (context, url) => context.call('bad', { url, timeout: '1h' })],
  ['wait', (context) => context.waitForEvent('bad', 'go', { timeout: '99999d' })],
])('of two parallel steps, only the %s with an invalid option has failed', async (_, bad) => {
  const { url, serve, trigger, reaches } = await setUp();
  const refusal = expect.objectContaining({ error: expect.stringMatching(/refused.*timeout/) });
  const route = (context) => Promise.all([context.sleep('good', '1h'), bad(context, url)]);
  expect(stepsOf(await reaches(await trigger(serve(route)), 'RUN_FAILED')).slice(1)).toMatchObject([
    { stepName: 'good', state: 'STEP_CANCELED', errors: [] },
    { stepName: 'bad', state: 'STEP_FAILED', errors: expect.arrayContaining([refusal]) },
  ]);
});

test.concurrent('the log has the answer of a URL that is not a workflow', async () => {
  const { app, url, trigger, failureOf } = await setUp();
  app.other = () => ({ status: 200, headers: { 'X-Page': 'login' }, body: 'Please log in' });
  expect(await failureOf(await trigger(url))).toMatchObject({
    error: expect.stringContaining('not as a workflow does'),
    status: 200,
    headers: { 'X-Page': ['login'] },
    body: 'Please log in',
  });
});
