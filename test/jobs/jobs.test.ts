import { createHash } from 'node:crypto';
import { jobSchema } from '@sendwell/core/jobs/schemas';
import { jwtVerify } from 'jose';
import { Webhook } from 'standardwebhooks';
import { jobsProject, rootJob } from '../support/jobs.ts';
import { latch } from '../support/receiver.ts';
import { ageOutcomes } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';

const HOUR = 3_600_000;
let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

const secretsOf = async (project) => (await project.get('/v1/signing-secrets')).body.data;
const claimsOf = async ({ headers }, secret) =>
  (await jwtVerify(headers['sendwell-assertion'], Buffer.from(secret.slice('whsec_'.length), 'base64'))).payload;

describe('a job', () => {
  test('calls its operation with a signed assertion, and has exactly the documented fields', async () => {
    const project = await jobsProject(system);
    const authority = { kind: 'request', user_id: 'zoë', request_id: 'r-1' };
    const text = JSON.stringify(rootJob({ authority, request: { query: { a: "it's" }, body: { id: 0 } } }));
    const created = await project.post('/v1/jobs', text.replace('"id":0', '"id":9007199254740993')).expect(201);
    const { job, deduped } = created.body.data;
    expect(deduped).toBe(false);
    expect(job).toEqual({
      id: expect.any(String),
      status: 'pending',
      operation_id: 'work',
      request: { query: { a: "it's" }, body: { id: expect.any(Number) } },
      user_id: 'zoë',
      authority,
      original_request_id: 'r-1',
      enqueued_by_operation_id: 'start',
      parent_job_id: null,
      run_at: job.created_at,
      dedupe_key: null,
      concurrency_key: null,
      priority: 0,
      attempt: 0,
      max_attempts: 3,
      result: null,
      created_at: expect.any(String),
      started_at: null,
      finished_at: null,
    });

    const done = await project.reaches(job, 'succeeded');
    expect(jobSchema.strict().parse(done)).toMatchObject({
      attempt: 1,
      result: { status_code: 200, error_body: null, terminal_reason: null },
    });
    expect((await project.get(`/v1/jobs/${job.id}`)).text).toContain('9007199254740993');
    const [call] = project.receiver.arrivals;
    expect(call).toMatchObject({ method: 'POST', url: '/api/work?a=it%27s', text: '{"id":9007199254740993}' });
    expect(call.headers['content-type']).toBe('application/json');
    const secrets = await secretsOf(project);
    new Webhook(secrets.current).verify(call.text, call.headers);
    const claims = await claimsOf(call, secrets.assertion.current);
    expect(claims).toEqual({
      sub: 'zoë',
      aud: 'work',
      job_id: job.id,
      attempt: 1,
      original_request_id: 'r-1',
      authority,
      method: 'POST',
      path: call.url,
      body_sha256: createHash('sha256').update(call.body).digest('hex'),
      iat: expect.any(Number),
      exp: claims.iat + 60,
    });
    await expect(claimsOf(call, secrets.current)).rejects.toThrow('signature');
  });

  test('is signed by the old assertion secret just after a rotation', async () => {
    const project = await jobsProject(system);
    await project.post('/v1/signing-secrets/rotate', { secret: 'assertion' }).expect(200);
    await project.enqueue();
    const [call] = await project.receiver.received();
    expect(await claimsOf(call, (await secretsOf(project)).assertion.previous)).toMatchObject({ aud: 'work' });
  });

  test('keeps path and query values from changing the route', async () => {
    const project = await jobsProject(system);
    await project.enqueue({
      operation_id: 'file',
      request: { path_params: { id: '//a?b#c' }, query: { q: '#&x=../' }, body: null },
    });
    expect(await project.receiver.received()).toMatchObject([
      { method: 'GET', url: '/api/files/%2F%2Fa%3Fb%23c?q=%23%26x%3D..%2F', text: '' },
    ]);
  });

  test('waits for run_at or delay_ms, and is due now when run_at has passed', async () => {
    const project = await jobsProject(system);
    const delayed = await project.enqueue({ request: { body: 'later' }, delay_ms: 200 });
    const past = await project.enqueue({ run_at: '2001-01-01T00:00:00+02:00' });
    expect(past.run_at).toBe(past.created_at);
    expect(Date.parse(delayed.run_at) - Date.parse(delayed.created_at)).toBeGreaterThan(190);
    expect((await project.reaches(delayed, 'succeeded')).started_at >= delayed.run_at).toBe(true);
  });

  test('is resolved at delivery: it follows a moved operation, and dies when that is gone', async () => {
    const project = await jobsProject(system);
    const [moved, gone] = [
      await project.enqueue({ delay_ms: HOUR }),
      await project.enqueue({ operation_id: 'patient', delay_ms: HOUR }),
    ];
    const next = await system.receiver();
    const openapi = 'openapi: 3.0.3\npaths:\n  /v2/work:\n    put: { operationId: work, tags: [background] }';
    await project.put('/v1/operations', { base_url: next.url, openapi }).expect(200);
    for (const { id } of [moved, gone]) {
      await project.post(`/v1/jobs/${id}/cancel`).expect(200);
      await project.post(`/v1/jobs/${id}/retry`).expect(200);
    }
    await project.reaches(moved, 'succeeded');
    expect((await project.reaches(gone, 'dead')).result).toEqual({
      terminal_reason: 'permanent-status',
      error_body: expect.stringContaining('no operation patient'),
    });
    expect(next.arrivals).toMatchObject([{ method: 'PUT', url: '/v2/work' }]);
    expect(project.receiver.arrivals).toEqual([]);
  });
});

describe('an outcome', () => {
  const retry = (wish) => ({ 'X-Jobs-Retry': wish });

  test.each([
    [{ status: 500, body: 'down' }, 3, 'exhausted'],
    [{ status: 404, body: 'no' }, 1, 'permanent-status'],
    [{ status: 503, headers: retry('Never') }, 1, 'rejected-by-endpoint'],
    [{ status: 404, headers: retry('always') }, 3, 'exhausted'],
    [{ status: 401, body: '{"code":"auth_unresolvable"}' }, 1, 'auth-unresolvable'],
    [{ status: 401, body: 'auth_unresolvable' }, 1, 'permanent-status'],
    [{ status: 200, headers: retry('never') }, 1, null],
    [{ status: 200, headers: retry('always') }, 1, null],
  ])('of %j takes %d attempts and ends as %s', async (reply, attempt, terminal_reason) => {
    const project = await jobsProject(system, () => reply);
    const job = await project.reaches(await project.enqueue(), terminal_reason ? 'dead' : 'succeeded');
    expect(job).toMatchObject({
      attempt,
      result: { status_code: reply.status, error_body: reply.body ?? null, terminal_reason },
    });
    expect((await project.read(job.id)).attempts).toHaveLength(attempt);
    expect(project.receiver.arrivals).toHaveLength(attempt);
  });

  test('keeps 8 KB of an error, and never the assertion', async () => {
    const project = await jobsProject(system, ({ headers }) => ({
      status: 400,
      body: `${headers['sendwell-assertion']} ${'é'.repeat(9000)}`,
    }));
    const { id, result } = await project.reaches(await project.enqueue(), 'dead');
    expect(result.error_body).toMatch(/^\[REDACTED\] é{3500}/);
    expect(Buffer.byteLength(result.error_body)).toBeLessThanOrEqual(8192);
    const signature = project.receiver.arrivals[0].headers['sendwell-assertion'].split('.')[2];
    expect(JSON.stringify([await project.read(id), system.logs])).not.toContain(signature);
  });

  test('with no response has no status code, and says what happened', async () => {
    const project = await jobsProject(system, (_arrival, res) => void res.destroy());
    const { result } = await project.reaches(await project.enqueue(), 'dead');
    expect(result).toEqual({ error_body: expect.any(String), terminal_reason: 'exhausted' });
  });
});

test('cancel and retry apply only in their own statuses', async () => {
  const release = latch();
  const project = await jobsProject(system, ({ index }) => (index === 0 ? release : 200));
  const job = await project.enqueue({ operation_id: 'patient', dedupe_key: 'k' });
  const act = async (action, status, { id } = job) =>
    (await project.post(`/v1/jobs/${id}/${action}`).expect(status)).body.data?.job;

  expect(await project.reaches(job, 'running')).toMatchObject({
    attempt: 1,
    result: null,
    started_at: expect.any(String),
  });
  await act('cancel', 409);
  await act('retry', 409);
  release.open(500);
  expect(await project.reaches(job, 'retrying')).toMatchObject({
    attempt: 1,
    result: { status_code: 500, terminal_reason: null },
  });
  await act('retry', 409);
  expect(await act('cancel', 200)).toMatchObject({
    status: 'cancelled',
    result: { terminal_reason: 'cancelled-by-admin' },
  });
  await act('cancel', 409);

  const holder = await project.enqueue({ dedupe_key: 'k', delay_ms: HOUR });
  await act('retry', 409);
  await act('cancel', 200, holder);
  expect(await act('retry', 200)).toMatchObject({
    id: job.id,
    status: 'pending',
    attempt: 0,
    result: null,
    finished_at: null,
  });
  expect(await project.reaches(job, 'succeeded')).toMatchObject({ attempt: 1 });
  await act('retry', 409);
  expect((await project.read(job.id)).attempts.map((each) => each.status)).toEqual(['failed', 'succeeded']);
});

test('lists filter and page, within the project and its history', async () => {
  const project = await jobsProject(system, ({ url }) => (url.endsWith('patient') ? 500 : 200), {
    history_retention_days: 1,
  });
  const done = await project.reaches(await project.enqueue(), 'succeeded');
  const retrying = await project.reaches(
    (await project.spawn(done, { operation_id: 'patient' })).body.data.job,
    'retrying',
  );
  const pending = await project.enqueue({
    delay_ms: HOUR,
    authority: { kind: 'cron', user_id: 'u-2', cron_job_name: 'x' },
  });
  const ids = async (query) => (await project.list(query)).map((job) => job.id);
  const expected = {
    '': [pending, retrying, done],
    'status=pending': [pending],
    'status=Retrying': [retrying],
    'status=succeeded&operation_id=work': [done],
    'status=dead': [],
    'user_id=u-2': [pending],
    [`original_request_id=${done.original_request_id}`]: [retrying, done],
    [`parent_job_id=${done.id}`]: [retrying],
    [`created_after=${done.created_at}&created_before=${pending.created_at}`]: [retrying],
    [`limit=1&cursor=${pending.id}`]: [retrying],
  };
  for (const [query, jobs] of Object.entries(expected))
    expect([query, await ids(query)]).toEqual([query, jobs.map((job) => job.id)]);
  expect((await project.list())[1]).toEqual(retrying);
  await project.get('/v1/jobs?queue=a').expect(422);

  await system.get(`/v1/jobs/${done.id}`).expect(404);
  await system.post(`/v1/jobs/${pending.id}/cancel`).expect(404);
  await project.get(`/v1/requests/${done.id}`).expect(404);
  await ageOutcomes(system, [done.id], 2);
  await project.get(`/v1/jobs/${done.id}`).expect(404);
  expect(await ids('status=succeeded')).toEqual([]);
});
