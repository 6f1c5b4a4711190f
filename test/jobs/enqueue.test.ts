import { clientFor } from '../support/client.ts';
import { jobsProject, rootJob, testCatalogue } from '../support/jobs.ts';
import { startSystem } from '../support/system.ts';

const HOUR = 3_600_000;
let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

describe('enqueueing', () => {
  let project;
  beforeAll(async () => (project = await jobsProject(system)));

  test.each([
    [{ operation_id: 'nope' }, 'operation_id'],
    [{ operation_id: 'start' }, 'operation_id'],
    [{ operation_id: 'file' }, 'request.path_params.id'],
    [{ operation_id: 'file', request: { path_params: { id: '../start' } } }, 'request.path_params.id'],
    [{ request: { body: 'x'.repeat(16_384) } }, 'request'],
    [{ request: { headers: {} } }, 'request.headers'],
    [{ run_at: '2030-01-01T00:00:00' }, 'run_at'],
    [{ run_at: '9999-01-01T00:00:00Z' }, 'run_at'],
    [{ run_at: '2030-01-01T00:00:00Z', delay_ms: 0 }, 'delay_ms'],
    [{ authority: null }, 'authority'],
    [{ authority: { kind: 'resource', user_id: 'u', resource_kind: 'file' } }, 'authority.resource_id'],
    [{ parent_job_id: 'job_1', enqueued_by_operation_id: null }, 'authority'],
    [{ dedupe_key: 'a\0' }, 'dedupe_key'],
  ])('refuses bad input %#, by its field', async (fields, path) => {
    const { body } = await project.post('/v1/jobs', rootJob(fields)).expect(422);
    expect(Object.keys(body.error.details)).toEqual([path]);
  });

  test('needs an entry in the trigger map', async () => {
    const { body } = await project.post('/v1/jobs', rootJob({ enqueued_by_operation_id: 'patient' })).expect(403);
    expect(body.error).toMatchObject({ code: 'forbidden', message: expect.stringContaining('patient enqueue work') });
  });

  test("starts a chain at the call's own id when the authority has none", async () => {
    const authority = { kind: 'resource', user_id: 'u', resource_kind: 'file', resource_id: '7' };
    const { body } = await project.post('/v1/jobs', rootJob({ authority })).expect(201);
    expect(body.data.job.original_request_id).toBe(body.request_id);
    expect((await project.enqueue({ original_request_id: 'mine' })).original_request_id).toBe('mine');
  });

  test('is idempotent, and costs one of the plan unless deduped', async () => {
    const small = await jobsProject(system, undefined, { monthly_requests: 1 });
    const job = rootJob({ dedupe_key: 'k', delay_ms: HOUR });
    const answers = await Promise.all(
      [1, 2, 3].map(() => small.post('/v1/jobs', job).set('Idempotency-Key', 'a').expect(201)),
    );
    expect(new Set(answers.map(({ body }) => body.data.job.id)).size).toBe(1);
    await small.post('/v1/jobs', job).expect(200);
    await small.post('/v1/jobs', rootJob()).expect(429);
  });
});

test('a catalogue is kept as given, and counts at once on every api', async () => {
  const project = await system.project();
  const other = clientFor((await system.addApi()).url, project.token);
  await project.get('/v1/operations').expect(404);
  expect((await other.post('/v1/jobs', rootJob()).expect(422)).body.error.message).toContain('no catalogue yet');

  const catalogue = testCatalogue((await system.receiver()).url);
  catalogue.openapi.info = { description: '\0'.padEnd(5_000_000, 'x') };
  await project.put('/v1/operations', catalogue).expect(200);
  await other.post('/v1/jobs', rootJob()).expect(201);

  const bad = await project
    .put('/v1/operations', { ...catalogue, base_url: 7, triggers: { start: ['nope'] } })
    .expect(422);
  expect(Object.keys(bad.body.error.details)).toEqual(['base_url', 'triggers.start.0']);
  await project.put('/v1/operations', { ...catalogue, openapi: '#'.repeat(6_000_000) }).expect(413);
  const { operations, updated_at: _at, ...kept } = (await other.get('/v1/operations').expect(200)).body.data;
  expect(kept).toEqual(catalogue);
  expect(operations.map((each) => each.operation_id)).toEqual(['work', 'patient', 'file']);
});
