// What must hold when things go wrong: stalls, repeats, limits, other projects, and the upkeep of stored runs.
import { randomBytes } from 'node:crypto';
import { loadSettings } from '@sendwell/core/settings';
import { pruneRuns } from '@sendwell/qstash/workflow/store/prune';
import { reseal } from '@sendwell/store/encryption/reseal';
import { openStore } from '@sendwell/store/open';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { clientFor } from '../support/client.ts';
import { latch } from '../support/receiver.ts';
import { withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';
import { SDK_0_2, SDK_1_3, stepsOf, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();
const waits = (context) => context.waitForEvent('wait', 'go');
const isIdle = ({ system, project }) =>
  until(async () => (await system.sql('SELECT FROM work WHERE project_id = $1', [project.id])).length === 0);

test.concurrent('a run that can never move fails with the reason', async () => {
  const { app, url, project, serve, trigger, failureOf } = await setUp();
  app.other = () => 200;
  const { body } = await project.post(`/v2/trigger/${url}`, 'payload').expect(201);
  expect((await failureOf(body.workflowRunId)).error).toContain('not as a workflow does');

  const stranger = (await setUp()).serveOptions.qstashClient;
  const told = latch();
  const misplaced = serve(waits, {
    qstashClient: stranger,
    failureFunction: ({ failResponse }) => told.open(failResponse),
  });
  expect((await failureOf(await trigger(misplaced))).error).toContain('without submitting a step');
  expect(await told).toContain('QSTASH_TOKEN');
});

test.concurrent.each([0, 2])(
  'a recorded step does not run again when its response is lost, with %i retries',
  async (retries) => {
    const parts = await setUp();
    parts.app.intercept = (_arrival, answer) => answer().then(() => 500);
    const ran = [];
    const route = async (context) => {
      const step = (name) => context.run(name, () => ran.push(name));
      await step('a');
      await Promise.all([step('b'), step('c')]);
      ran.push('end');
    };
    await parts.run(route, { retries, retryDelay: '0' });
    await isIdle(parts);
    expect(ran.sort()).toEqual(['a', 'b', 'c', 'end']);
  },
);

test.concurrent('a step of any kind that is submitted twice counts once', async () => {
  const { app, url, receiver, serveMany, trigger, resultOf, client } = await setUp();
  app.other = () => 200;
  app.intercept = async (_arrival, answer) => (await Promise.all([answer(), answer()]))[0];
  const child = SDK_1_3.createWorkflow((context) => context.run('child', () => 'done'));
  const parent = SDK_1_3.createWorkflow(async (context) => {
    const [{ body }] = await Promise.all([
      context.invoke('invoke', { workflow: child }),
      context.call('call', { url }),
      context.waitForEvent('wait', 'never', { timeout: '1ms' }),
    ]);
    return body;
  });
  expect(await resultOf(await trigger(`${serveMany({ parent, child })}/parent`))).toBe('done');
  expect(receiver.arrivals.filter((arrival) => arrival.url === '/hook')).toHaveLength(1);
  expect((await client.logs()).runs).toHaveLength(2);
});

test.concurrent('a resume keeps what ended after the failure, and takes over waits and children', async () => {
  const { client, serveMany, trigger, reaches, resultOf, waiting, logOf } = await setUp();
  const [slowBegan, failed] = [latch(), latch()];
  let [slowRuns, isBroken] = [0, true];
  const child = SDK_1_3.createWorkflow(async (context) => (await context.waitForEvent('wait', 'child')).eventData);
  const parent = SDK_1_3.createWorkflow(async (context) => {
    const [slow, invoked, event] = await Promise.all([
      context.run('slow', () => (slowBegan.open(), failed.then(() => ++slowRuns))),
      context.invoke('invoke', { workflow: child }),
      context.waitForEvent('wait', 'go'),
      context.run('broken', async () => {
        if (!isBroken) return;
        await Promise.all([slowBegan, waiting('child'), waiting('go')]);
        throw new Error('No');
      }),
    ]);
    return [slow, invoked.body, event.eventData];
  });
  const id = await trigger(`${serveMany({ parent, child })}/parent`);
  const { dlqId } = await reaches(id, 'RUN_FAILED');
  failed.open();
  await until(async () => stepsOf(await logOf(id))[1].state === 'STEP_SUCCESS');
  isBroken = false;
  const [resumed] = (await client.dlq.resume(dlqId)).workflowRuns;
  await client.notify({ eventId: 'go', eventData: 'to the old id', workflowRunId: id });
  await client.notify({ eventId: 'child', eventData: 'from the child' });
  expect(await resultOf(resumed.workflowRunId)).toEqual([1, 'from the child', 'to the old id']);
});

test.concurrent('a resume hands over the response of a call, and does not call again', async () => {
  const { app, url, client, receiver, serve, trigger, reaches, resultOf } = await setUp();
  app.other = () => 202;
  app.intercept = ({ headers }, answer) => (headers['upstash-workflow-callback'] ? 500 : answer());
  const { dlqId } = await reaches(
    await trigger(serve(async (context) => (await context.call('pay', { url })).status)),
    'RUN_FAILED',
  );
  app.intercept = (_arrival, answer) => answer();
  expect(await resultOf((await client.dlq.resume({ dlqId })).workflowRunId)).toBe(202);
  expect(receiver.arrivals.filter((arrival) => arrival.url === '/hook')).toHaveLength(1);
});

test.concurrent.each([SDK_1_3, SDK_0_2])('a refused step fails its run at once, in version $version', async (sdk) => {
  const { serve, trigger, failureOf, url } = await setUp(sdk);
  const route = (context) => context.call('call', { url, timeout: '1h' });
  const id = await trigger(serve(route, { retries: 3 }), { retries: 3 });
  expect((await failureOf(id)).error).toBe('A step was refused: upstash-timeout: Must be from 1ms to 15m');
});

test.concurrent('past a limit, a run fails and says which', async () => {
  const { app, url, system, project, client, serve, trigger, failureOf, waiting } = await setUp();
  const errorOf = async (route) => (await failureOf(await trigger(serve(route)))).error;
  app.other = () => ({ status: 200, body: Buffer.alloc(2 * 2 ** 20 + 1) });
  expect(await errorOf((context) => context.call('call', { url }))).toContain('at most 2 MiB');
  expect(await errorOf((context) => context.run('large', () => 'x'.repeat(10 * 2 ** 20)))).toContain('at most 10 MiB');

  // These runs are set close to the limits, which real steps would take too long to reach.
  const change = (name, data) =>
    system.sql('UPDATE workflow_run SET data = data || $3 WHERE project_id = $1 AND name = $2', [
      project.id,
      name,
      data,
    ]);
  const [long, large] = [await trigger(url, { delay: '1h' }), await trigger(serve(waits))];
  await change(long, { lastStep: 10_000, tasks: { 10_001: { type: 'run', from: 1 } } });
  const step = { stepId: 10_001, stepName: 'a', stepType: 'Run', concurrent: 1 };
  await project
    .post(`/v2/publish/${url}`, step)
    .set('Upstash-Workflow-RunId', long)
    .expect(412, /at most 10000 steps/);
  await waiting('go');
  await change(large, { journalBytes: 48 * 2 ** 20 });
  expect(await client.notify({ eventId: 'go' })).toMatchObject([{ error: expect.stringContaining('48 MiB') }]);

  const early = { eventId: 'early', eventData: 'x', workflowRunId: await trigger(url, { delay: '1h' }) };
  await Promise.all(Array.from({ length: 100 }, () => client.notify(early)));
  await expect(client.notify(early)).rejects.toMatchObject({ status: 409 });
});

test.concurrent("a step past the plan fails its run, and the server's own deliveries cost nothing", async () => {
  const { serve, trigger, failureOf, url } = await setUp(SDK_1_3, { plan: { monthly_requests: 2 } });
  const told = latch();
  const route = async (context) => [await context.run('a', () => 1), await context.run('b', () => 2)];
  const { error } = await failureOf(await trigger(serve(route, { failureFunction: () => told.open() })));
  expect(error).toMatch(/refused.*plan/);
  await told;
  await expect(trigger(url)).rejects.toMatchObject({ status: 429 });
});

test.concurrent('finished steps do not count as unfinished work', async () => {
  const { run } = await setUp(SDK_1_3, { plan: { max_unfinished: 5 } });
  const route = async (context) => {
    for (let step = 0; step < 8; step++) await context.run(`${step}`, () => step);
    return 'done';
  };
  expect(await run(route)).toBe('done');
});

test.concurrent('no project can read, notify, extend or end the runs of another', async () => {
  const [own, other] = [await setUp(), await setUp()];
  const url = own.serve(async (context) =>
    context.requestPayload === 'fail'
      ? context.run('fail', () => Promise.reject(new Error('No')))
      : (await waits(context)).eventData,
  );
  const id = await own.trigger(url);
  const { dlqId, steps } = await own.reaches(await own.trigger(url, { body: 'fail' }), 'RUN_FAILED');
  await own.waiting('go');
  const { client, project } = other;
  expect(await client.notify({ eventId: 'go', eventData: 'theirs' })).toEqual([]);
  expect(await client.getWaiters({ eventId: 'go' })).toEqual([]);
  for (const filter of [
    {},
    { workflowRunId: id },
    { state: 'RUN_STARTED' },
    { messageId: steps[0].steps[0].messageId },
  ])
    expect((await client.logs({ filter })).runs).toEqual([]);
  expect(await client.cancel({ all: true })).toEqual({ cancelled: 0 });
  await project.post(`/v2/notify/${id}/go`).expect(404);
  for (const method of ['get', 'delete'])
    for (const path of [`runs/${id}`, `dlq/${dlqId}`]) await project[method](`/v2/workflows/${path}`).expect(404);
  for (const action of ['resume', 'restart', 'callback'])
    await project.post(`/v2/workflows/dlq/${action}/${dlqId}`).expect(404);
  const step = { stepId: 1, stepName: 'wait', stepType: 'Wait', concurrent: 1 };
  await project
    .post(`/v2/publish/${url}`, step)
    .set('Upstash-Workflow-RunId', id)
    .expect(400, /No such/);
  const forged = btoa(JSON.stringify({ UserID: own.project.id, Password: project.token }));
  await clientFor(own.system.url, forged).get('/v2/workflows/logs').expect(401);
  await own.client.notify({ eventId: 'go', eventData: 'ours' });
  expect(await own.resultOf(id)).toBe('ours');
});

test.concurrent('a key that may only send runs workflows, and can neither read nor redirect a journal', async () => {
  const { system, project, run, trigger, url, receiver } = await setUp(SDK_1_3, { scopes: ['send'] });
  expect(await run(async (context) => (await context.run('large', () => 'x'.repeat(200_000))).length)).toBe(200_000);
  const [sender, id] = [await system.key(project, ['send']), await trigger(url, { delay: '1h' })];
  await sender.get(`/v2/workflows/runs/${id}`).expect(403);
  const step = { stepId: 1, stepName: 'a', stepType: 'Run', concurrent: 1 };
  const elsewhere = await system.receiver();
  await sender
    .post(`/v2/publish/${elsewhere.url}`, step)
    .set('Upstash-Workflow-RunId', id)
    .expect(412, /another origin/);
  expect([elsewhere.arrivals, receiver.arrivals.length > 0]).toEqual([[], true]);
});

test.concurrent('content is stored encrypted, and is shown only as scopes and redaction allow', async () => {
  const { app, url, system, project, serve, trigger, reaches, logOf, resultOf } = await setUp();
  app.other = () => ({ status: 200, headers: { 'X-Secret': 'planted' }, body: 'planted' });
  const route = async (context) => {
    await context.run('a', () => 'planted');
    await context.call('call', { url, method: 'POST', body: 'planted', headers: { 'X-Secret': 'planted' } });
    if (context.label) throw new Error('No');
    return 'planted';
  };
  const secrets = { body: 'planted', headers: { 'X-Secret': 'planted' } };
  await resultOf(await trigger(serve(route), secrets));
  await reaches(await trigger(serve(route), { ...secrets, label: 'fails' }), 'RUN_FAILED');
  const reader = await system.key(project, ['read']);
  for (const path of ['/v2/workflows/logs', '/v2/workflows/dlq']) {
    expect((await project.get(path).expect(200)).text).toContain('planted');
    expect((await reader.get(path).expect(200)).text).not.toContain('planted');
  }
  const hidden = await trigger(url, { ...secrets, delay: '1h', redact: { body: true, header: true } });
  expect(JSON.stringify(await logOf(hidden))).not.toContain('planted');
  for (const table of ['workflow_run', 'workflow_entry', 'record']) {
    const [{ text }] = await system.sql(
      `SELECT string_agg(t::text, '') AS text FROM ${table} t WHERE project_id = $1`,
      [project.id],
    );
    expect(text).not.toMatch(new RegExp(`planted|${Buffer.from('planted').toString('hex')}`));
  }
});

test.concurrent('journals are resealed, follow retention, and go with their project', () => {
  const [oldKey, newKey] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
  return withSystem({ deliverers: 0, env: { SENDWELL_ENCRYPTION_KEY: oldKey } }, async (system) => {
    const [kept, deleted] = [await system.project(), await system.project()];
    const start = (project, name) =>
      project.post('/v2/trigger/http://127.0.0.1/never', name).set('Upstash-Workflow-RunId', name).expect(201);
    await Promise.all([start(kept, 'running'), start(kept, 'ended'), start(deleted, 'theirs')]);
    await kept.delete('/v2/workflows/runs/ended').expect(200);
    await system.admin.delete(`/v1/admin/projects/${deleted.id}`).expect(200);
    await system.api.close();

    const store = await openStore(loadSettings({ ...system.env, SENDWELL_ENCRYPTION_KEY: `${newKey},${oldKey}` }));
    const names = async () =>
      (
        await system.sql('SELECT DISTINCT name FROM workflow_entry FULL JOIN workflow_run ON id = run_id ORDER BY 1')
      ).map((row) => row.name);
    const finish = async (pruning) => {
      while (!(await pruning.next()).done);
    };
    try {
      await finish(pruneRuns(store.db, new Date(Date.now() - 60_000)));
      await finish(purgeDeletedProjects(store.db));
      expect(await names()).toEqual(['ended', 'running']);
      await finish(pruneRuns(store.db, new Date(Date.now() + 60_000)));
      expect(await names()).toEqual(['running']);
      await until(() => reseal(store));
    } finally {
      await store.close();
    }
    const api = await system.addApi({ SENDWELL_ENCRYPTION_KEY: newKey });
    const { body } = await clientFor(api.url, kept.token).get('/v2/workflows/runs/running').expect(200);
    expect(body).toMatchObject([{ body: btoa('running') }]);
  });
});
