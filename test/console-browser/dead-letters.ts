import { until } from '../support/until.ts';
import { button, filterBy, link, submit, system, tab, workflowProject } from './shared.ts';

test('dead messages are deleted singly, and in bulk only as counted', async () => {
  const { project, url, app } = await workflowProject();
  const dead = async () => (await project.get('/v2/dlq?count=1000')).body.messages;
  async function fail(count, label) {
    const total = (await dead()).length + count;
    const item = { destination: url, headers: { 'Upstash-Retries': 0, 'Upstash-Label': label } };
    await project.post('/v2/batch', Array(count).fill(item)).expect(201);
    await until(async () => (await dead()).length === total);
  }
  await fail(1, 'kept');
  await fail(502, 'old');
  await tab.visit(project, '/messages');
  await link('Dead letters').click();
  await button('Delete…').first().click();
  await tab.press('Delete');
  await tab.shows('body', 'Deleted msg_');
  await filterBy('Label', 'old');
  await tab.press('Delete all…');
  await tab.shows('dialog', 'Delete 501 messages');
  await fail(1, 'old');
  await tab.press('Delete 501 messages');
  await tab.shows('body', 'Deleted 501 messages');
  expect((await dead()).map(({ label }) => label)).toEqual(['old', 'kept']);
  app.other = () => 200;
  await submit('Retry all…', {}, 'Retry 1 message', 'Retried 1 message');
  expect(await dead()).toMatchObject([{ label: 'kept' }]);
  await system.admin.delete(`/admin/api/projects/${project.id}/qstash/dlq`).expect(422);
}, 60_000);

test('dead runs are deleted and restarted, and a failure function runs again', async () => {
  const { project, url, trigger, reaches } = await workflowProject();
  const dead = async () => (await project.get('/v2/workflows/dlq')).body.messages;
  const fail = async (label) => reaches(await trigger(url, { label }), 'RUN_FAILED');
  const { dlqId } = await fail('again');
  for (const label of ['old', 'old', 'old']) await fail(label);
  await tab.visit(project, `/runs/${dlqId}`);
  await tab.showsOnceSent('main', 'Rerun the failure function');
  await tab.press('Rerun the failure function');
  await tab.shows('body', 'The failure function will run again');

  await tab.visit(project, '/dead-runs?label=old');
  await button('Delete…').first().click();
  await tab.press('Delete');
  await tab.shows('body', 'Deleted wfr_');
  await tab.press('Delete all…');
  await tab.shows('dialog', 'Delete 2 runs');
  await project.delete(`/v2/workflows/dlq/${(await dead())[0].dlqId}`).expect(200);
  await tab.press('Delete 2 runs');
  await tab.shows('body', 'Deleted 1 run. Skipped 1');
  expect(await dead()).toMatchObject([{ dlqId }]);
  await tab.visit(project, '/dead-runs');
  await submit('Restart all…', {}, 'Restart 1 run', 'Restarted 1 run');
  expect(await dead()).not.toContainEqual(expect.objectContaining({ dlqId }));
});
