import { clientFor } from '../support/client.ts';
import { jobsProject, rootJob, testCatalogue } from '../support/jobs.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const LATER = { delay_ms: 3_600_000 };
let system;
beforeAll(async () => (system = await startSystem({ deliverers: 2 })));
afterAll(() => system.close());

const cancelChain = async (project, { original_request_id }) =>
  (await project.post('/v1/jobs/cancel-chain', { original_request_id }).expect(200)).body.data;

test("a child inherits authority, user and root, and its caller is its parent's operation", async () => {
  const project = await jobsProject(system);
  const authority = { kind: 'resource', user_id: 'u-9', resource_kind: 'file', resource_id: '7' };
  const root = await project.enqueue({ authority, priority: 5, ...LATER });
  const child = (await project.spawn(root, { operation_id: 'patient', ...LATER }).expect(201)).body.data.job;
  expect(child).toMatchObject({
    authority,
    user_id: 'u-9',
    original_request_id: root.original_request_id,
    parent_job_id: root.id,
    enqueued_by_operation_id: 'work',
    priority: 0,
  });
  await project.spawn(child).expect(403);
  await (await jobsProject(system)).spawn(root).expect(404);
  await project.spawn({ id: await project.send({ url: project.receiver.url, delay: '1h' }) }).expect(404);
});

test('a chain holds exactly 1,000 jobs, however many apis add to it at once', async () => {
  const project = await jobsProject(system);
  const apis = [project, clientFor((await system.addApi()).url, project.token)];
  const root = await project.enqueue({ dedupe_key: 'root', ...LATER });
  const child = { operation_id: 'work', parent_job_id: root.id, ...LATER };
  const statuses = [];
  await Promise.all(
    Array.from({ length: 70 }, async (_, caller) => {
      for (let n = 0; n < 15; n++) statuses.push((await apis[caller % 2].post('/v1/jobs', child)).status);
    }),
  );
  expect(statuses.toSorted()).toEqual([...Array(999).fill(201), ...Array(51).fill(429)]);

  const { body } = await project.post('/v1/jobs', rootJob({ authority: root.authority })).expect(429);
  expect(body.error.details).toEqual({
    resource: 'chain_jobs',
    used: 1000,
    limit: 1000,
    requested: 1,
    resets_at: null,
  });
  await project.spawn(root, { dedupe_key: 'root', ...LATER }).expect(200);
  expect(await cancelChain(project, root)).toEqual({ count: 1000, running: 0 });
});

test('a chain cancel ends waiting jobs, lets running ones finish without a retry, and bars children', async () => {
  const release = latch();
  const project = await jobsProject(system, async ({ text }) => (text ? release.then(() => Number(text)) : 200));
  const root = await project.reaches(await project.enqueue(), 'succeeded');
  const spawn = async (fields) => (await project.spawn(root, fields).expect(201)).body.data.job;
  const [failing, passing, waiting] = [
    await spawn({ request: { body: 500 } }),
    await spawn({ request: { body: 200 } }),
    await spawn(LATER),
  ];
  const bystander = await project.enqueue({ dedupe_key: 'k', ...LATER });
  await project.receiver.received(3);

  expect(await cancelChain(system, root)).toEqual({ count: 0, running: 0 });
  expect(await cancelChain(project, root)).toEqual({ count: 1, running: 2 });
  for (const parent of [root, failing, waiting]) await project.spawn(parent).expect(409);
  await project.spawn(root, { dedupe_key: 'k', request: { body: 200 } }).expect(409);
  release.open();
  expect((await project.reaches(failing, 'cancelled')).result).toMatchObject({
    status_code: 500,
    terminal_reason: 'cancelled-by-chain',
  });
  expect((await project.reaches(waiting, 'cancelled')).result).toEqual({
    error_body: null,
    terminal_reason: 'cancelled-by-chain',
  });
  await project.reaches(passing, 'succeeded');
  expect((await project.read(bystander.id)).job).toMatchObject({ status: 'pending', request: {} });
  expect(project.receiver.arrivals).toHaveLength(3);

  await project.post(`/v1/jobs/${waiting.id}/retry`).expect(200);
  await project.spawn(waiting, LATER).expect(201);
  await cancelChain(project, root);
  await project.spawn(waiting).expect(409);
});

test('a chain cancel stops a chain that is still spawning', async () => {
  const answers = [];
  let cancelled = false;
  const project = await jobsProject(system, async ({ headers }) => {
    const afterCancel = cancelled;
    const spawns = [1, 2].map(() => project.spawn({ id: headers['sendwell-request-id'] }));
    for (const { status } of await Promise.all(spawns)) answers.push({ status, afterCancel });
    return 200;
  });
  const root = await project.enqueue();
  await project.receiver.received(20);
  const { count, running } = await cancelChain(project, root);
  cancelled = true;
  const chain = () =>
    system.sql('SELECT status FROM delivery WHERE original_request_id = $1', [root.original_request_id]);
  const size = (await chain()).length;

  await until(async () => (await chain()).every(({ status }) => status === 'succeeded' || status === 'cancelled'));
  expect(count + running).toBeGreaterThan(0);
  expect(size).toBeLessThan(1000);
  expect(await chain()).toHaveLength(size);
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(size - 1);
  expect(answers.filter(({ status, afterCancel }) => status !== 409 && (afterCancel || status !== 201))).toEqual([]);
});

test("a schedule's job runs while the triggers allow it, and dies unsent once they do not", async () => {
  const project = await jobsProject(system);
  const schedule = { timing: { type: 'cron', expression: '@yearly' }, job: { operation_id: 'work', user_id: 'u-1' } };
  await project.post('/v1/schedules', { ...schedule, name: 'weekly' }).expect(403);
  const { id } = (await project.post('/v1/schedules', { ...schedule, name: 'nightly' }).expect(201)).body.data;
  async function run() {
    expect((await project.post(`/v1/schedules/${id}/trigger`)).ok).toBe(true);
    return (await project.list())[0];
  }
  expect(await project.reaches(await run(), 'succeeded')).toMatchObject({ enqueued_by_operation_id: 'cron:nightly' });

  await project.put('/v1/operations', { ...testCatalogue(project.receiver.url), triggers: {} }).expect(200);
  expect((await project.reaches(await run(), 'dead')).result).toEqual({
    terminal_reason: 'permanent-status',
    error_body: expect.stringContaining('do not let cron:nightly enqueue work'),
  });
  expect(project.receiver.arrivals).toHaveLength(1);
});
