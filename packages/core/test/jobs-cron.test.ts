import { Catalogue } from '../src/jobs/catalogue.ts';
import { checkCronJob, cronJobSpec } from '../src/jobs/spec.ts';

const purge = {
  operation_id: 'purge',
  method: 'DELETE',
  path: '/old/{days}',
  query: [],
  max_attempts: 4,
  timeout_seconds: 9,
  backoff: { initial_ms: 1, max_ms: 2 },
};
const catalogue = new Catalogue({
  baseUrl: 'https://app.example.com',
  operations: [purge],
  triggers: [['cron:nightly', ['purge']]],
});
const job = { operation_id: 'purge', user_id: 'u-1', request: { path_params: { days: 30 } } };

test('each occurrence starts a chain of its own, under the authority of its schedule', () => {
  const [first, second] = [cronJobSpec(catalogue, 'nightly', job), cronJobSpec(catalogue, 'nightly', job)];
  expect(first).toMatchObject({ method: 'DELETE', max_attempts: 4, timeout_ms: 9000, user_id: 'u-1' });
  expect(first.details).toEqual({
    authority: { kind: 'cron', user_id: 'u-1', cron_job_name: 'nightly' },
    enqueued_by_operation_id: 'cron:nightly',
  });
  expect(first.original_request_id).not.toBe(second.original_request_id);
});

test('a schedule needs its edge and its path parameters', () => {
  expect(() => checkCronJob(catalogue, 'weekly', job)).toThrow('do not let cron:weekly enqueue purge');
  expect(() => checkCronJob(catalogue, 'nightly', { ...job, request: null })).toThrow('job.request.path_params.days');
});
