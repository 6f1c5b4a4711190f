import { randomUUID } from 'node:crypto';
import { until } from './until.ts';

const background = (operationId) => ({ operationId, tags: ['background'] });
const QUICK = { initial_ms: 10, max_ms: 20 };

/** `work` and `file` retry at once, `patient` only after an hour. Each may be enqueued by `start` or by `work`. */
export const testCatalogue = (base_url, paths = {}) => ({
  base_url,
  openapi: {
    openapi: '3.1.0',
    paths: {
      '/start': { post: { operationId: 'start' } },
      '/work': { post: background('work') },
      '/patient': { post: background('patient') },
      '/files/{id}': { get: background('file') },
      ...paths,
    },
  },
  triggers: { start: ['work', 'patient', 'file'], work: ['work', 'patient', 'file'], 'cron:nightly': ['work'] },
  settings: {
    work: { max_attempts: 3, backoff: QUICK },
    file: { backoff: QUICK },
    patient: { backoff: { initial_ms: 3_600_000, max_ms: 3_600_000 } },
  },
});

export const rootJob = (fields = {}) => ({
  operation_id: 'work',
  enqueued_by_operation_id: 'start',
  authority: { kind: 'request', user_id: 'u-1', request_id: randomUUID() },
  ...fields,
});

/** A client of a new project whose catalogue points at its own receiver. */
export async function jobsProject(system, respond?, plan?) {
  const client = await system.project(plan);
  const receiver = await system.receiver(respond);
  await client.put('/v1/operations', testCatalogue(`${receiver.url}/api/`)).expect(200);
  const read = async (id) => (await client.get(`/v1/jobs/${id}`).expect(200)).body.data;
  return {
    ...client,
    receiver,
    read,
    enqueue: async (fields, status = 201) =>
      (await client.post('/v1/jobs', rootJob(fields)).expect(status)).body.data.job,
    spawn: (parent, fields) => client.post('/v1/jobs', { operation_id: 'work', parent_job_id: parent.id, ...fields }),
    list: async (query = '') => (await client.get(`/v1/jobs?${query}`).expect(200)).body.data.items,
    /** Waits until the job has the status, and gives it. */
    reaches: ({ id }, status) =>
      until(async () => {
        const { job } = await read(id);
        if (job.status !== status) throw new Error(`Not ${status}: ${JSON.stringify(job)}`);
        return job;
      }),
  };
}

/** The `n` in the body of each call that arrived, in order. */
export const arrivedNumbers = (receiver) => receiver.arrivals.map(({ text }) => JSON.parse(text).n);
