import { setImmediate as nextTurn } from 'node:timers/promises';
import { arrivedNumbers, jobsProject, rootJob } from '../support/jobs.ts';
import { latch } from '../support/receiver.ts';
import { markAbandoned } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const LATER = { delay_ms: 3_600_000 };
const numbered = (n, fields = {}) => ({ request: { body: { n } }, ...fields });
const range = (length) => Array.from({ length }, (_, n) => n);

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
afterAll(() => system.close());

/** A project whose first call stays open until `release` is opened with its status. */
async function heldProject(on = system) {
  const release = latch();
  return { release, ...(await jobsProject(on, ({ index }) => (index === 0 ? release : 200))) };
}

describe('a concurrency key', () => {
  test('never has two jobs running across three deliverers, through retries and cancels', async () => {
    const [busy, overlaps, passed] = [new Set(), [], new Set()];
    const project = await jobsProject(system, async ({ text, headers }) => {
      const { n } = JSON.parse(text);
      if (busy.has(n % 10)) overlaps.push(n);
      busy.add(n % 10);
      await project.get('/v1/usage');
      busy.delete(n % 10);
      if (n % 7 === 0 && headers['sendwell-attempt'] === '1') return 500;
      passed.add(n);
      return 200;
    });
    const jobs = await Promise.all(
      range(200).map((n) => project.enqueue(numbered(n, { concurrency_key: `key:${n % 10}` }))),
    );
    const cancels = await Promise.all(
      jobs.filter((_, n) => n % 9 === 0).map(({ id }) => project.post(`/v1/jobs/${id}/cancel`)),
    );
    const cancelled = cancels.filter(({ status }) => status === 200).length;
    await until(() => passed.size === 200 - cancelled);
    expect(overlaps).toEqual([]);
  });

  test('holds back only its own jobs, which then go by priority and run_at', async () => {
    const project = await heldProject();
    await project.reaches(await project.enqueue(numbered('first', { concurrency_key: 'hot' })), 'running');
    await project.receiver.received(1);
    const waiting = [];
    for (const [n, priority] of [
      ['low', -1],
      ['cancelled', 9],
      ['early', 0],
      ['late', 0],
      ['high', 5],
    ]) {
      waiting.push(await project.enqueue(numbered(n, { priority, concurrency_key: 'hot' })));
    }
    await project.reaches(await project.enqueue(numbered('other', { concurrency_key: 'cold' })), 'succeeded');
    await project.post(`/v1/jobs/${waiting[1].id}/cancel`).expect(200);
    project.release.open(200);
    await project.reaches(waiting[0], 'succeeded');
    expect(arrivedNumbers(project.receiver)).toEqual(['first', 'other', 'high', 'early', 'late', 'low']);
  });

  test('is free while its job waits for a retry', async () => {
    const project = await heldProject();
    const first = await project.enqueue({ operation_id: 'patient', concurrency_key: 'k' });
    await project.receiver.received(1);
    const second = await project.enqueue({ concurrency_key: 'k' });
    project.release.open(500);
    await project.reaches(second, 'succeeded');
    await project.reaches(first, 'retrying');
  });
});

describe('a dedupe key', () => {
  const upsert = (project, n, status, fields = {}) =>
    project.enqueue(numbered(n, { dedupe_key: 'k', ...fields }), status);

  test('gives a pending job the new request and time, unless the operation or user differs', async () => {
    const project = await jobsProject(system);
    const first = await upsert(project, 1, 201, LATER);
    await project.post('/v1/jobs', rootJob({ dedupe_key: 'k', operation_id: 'patient' })).expect(409);
    await project
      .post('/v1/jobs', rootJob({ dedupe_key: 'k', authority: { ...first.authority, user_id: 'u-2' } }))
      .expect(409);
    expect(await upsert(project, 2, 200)).toMatchObject({
      id: first.id,
      request: { body: { n: 2 } },
      authority: first.authority,
    });
    await project.reaches(first, 'succeeded');
    expect(arrivedNumbers(project.receiver)).toEqual([2]);
    expect((await upsert(project, 3, 201)).id).not.toBe(first.id);
  });

  test('gives a retrying job a fresh budget', async () => {
    const project = await jobsProject(system, ({ index }) => (index === 0 ? 500 : 200));
    const job = await project.reaches(await upsert(project, 1, 201, { operation_id: 'patient' }), 'retrying');
    expect(await upsert(project, 2, 200, { operation_id: 'patient' })).toMatchObject({
      status: 'pending',
      attempt: 0,
      result: null,
    });
    expect(await project.reaches(job, 'succeeded')).toMatchObject({ attempt: 1 });
    expect(arrivedNumbers(project.receiver)).toEqual([1, 2]);
  });

  test.each([200, 500, 404])('runs a running job again after its attempt ends in %d', async (status) => {
    const project = await heldProject();
    const job = await upsert(project, 1, 201);
    await project.receiver.received(1);
    await upsert(project, 2, 200);
    expect(await upsert(project, 3, 200)).toMatchObject({ id: job.id, status: 'running' });
    project.release.open(status);
    expect(await project.reaches(job, 'succeeded')).toMatchObject({ attempt: 1 });
    expect(arrivedNumbers(project.receiver)).toEqual([1, 3]);
    expect(new Set(project.receiver.arrivals.map(({ headers }) => headers['webhook-id'])).size).toBe(2);
  });

  test('makes one job of 50 concurrent enqueues', async () => {
    const project = await jobsProject(system);
    const answers = await Promise.all(
      range(50).map(() => project.post('/v1/jobs', rootJob({ dedupe_key: 'k', ...LATER }))),
    );
    expect(answers.filter(({ body }) => !body.data.deduped)).toHaveLength(1);
    expect(await project.list()).toHaveLength(1);
  });

  test('never loses the newest payload to a race with completion', async () => {
    const latest = new Map();
    const project = await jobsProject(system, async ({ text }) => {
      const [key, version] = JSON.parse(text).n;
      latest.set(key, version);
      // The next upsert leaves just as this answer does.
      if (version < 10) upserts.push(send(key, version + 1));
      for (let turn = 0; turn < key * 3; turn++) await nextTurn();
      return 200;
    });
    const send = (key, version) =>
      project
        .post('/v1/jobs', rootJob(numbered([key, version], { dedupe_key: `k${key}` })))
        .then(({ status }) => status);
    const upserts = range(12).map((key) => send(key, 0));
    await until(() => range(12).every((key) => latest.get(key) === 10));
    expect(new Set([...(await Promise.all(upserts)), 200])).toEqual(new Set([200, 201]));
    expect(project.receiver.arrivals).toHaveLength(12 * 11);
  });
});

describe('with deliverers of its own', () => {
  let own;
  beforeEach(async () => (own = await startSystem({ deliverers: 0 })));
  afterEach(() => own.close());

  test('a high priority overtakes a backlog, behind only what is in flight', async () => {
    const release = latch();
    const project = await jobsProject(own, () => release);
    await Promise.all(range(100).map((n) => project.enqueue(numbered(n))));
    await own.addDeliverer({ SENDWELL_SLOTS: '1' });
    await project.receiver.received(1);
    await project.enqueue(numbered('urgent', { priority: 1 }));
    release.open(200);
    await project.receiver.received(3);
    expect(arrivedNumbers(project.receiver)[1]).toBe('urgent');
  });

  test('a rescue frees the key, and sends the payload that arrived meanwhile', async () => {
    const project = await jobsProject(own);
    const held = await project.enqueue(numbered(1, { concurrency_key: 'k', dedupe_key: 'd' }));
    const next = await project.enqueue(numbered(2, { concurrency_key: 'k' }));
    // As a deliverer that died left it.
    await markAbandoned(own, [held.id]);
    await project.enqueue(numbered(3, { dedupe_key: 'd' }), 200);
    await own.addDeliverer();
    await project.reaches(held, 'succeeded');
    await project.reaches(next, 'succeeded');
    expect(arrivedNumbers(project.receiver).toSorted()).toEqual([2, 3]);
  });
});
