import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';
import { button, fillAll, filterBy, link, rows, submit, system, tab, workflowProject } from './shared.ts';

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
  await tab.visit(project, '/deliveries?kind=message');
  await rows().first().getByRole('link').click();
  await tab.press('Delete dead letter…');
  await tab.shows('dialog', 'Replay failed and QStash’s SDK no longer send it again');
  await tab.press('Delete');
  await tab.shows('body', 'Deleted msg_');
  await button('Delete dead letter…').waitFor({ state: 'detached' });
  await link('← Deliveries').click();
  await filterBy('Label', 'old');
  await tab.press('Delete dead letters…');
  await tab.shows('dialog', 'Delete 501 messages', 'no longer send it again');
  await fail(1, 'old');
  await tab.press('Delete 501 messages');
  await tab.shows('body', 'Deleted 501 messages');
  expect((await dead()).map(({ label }) => label)).toEqual(['old', 'kept']);
  app.other = () => 200;
  await submit('Replay failed…', {}, 'Replay 1 QStash message', 'Replayed 1 QStash message');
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
  await tab.showsOnceSent('main', 'Replay the failure function');
  await tab.press('Replay the failure function');
  await tab.shows('body', 'Replayed the failure function');

  await tab.visit(project, '/runs?status=dead_letters&label=old');
  await button('Delete…').first().click();
  await tab.press('Delete');
  await tab.shows('body', 'Deleted the dead letter of wfr_');
  await tab.press('Delete all…');
  await tab.shows('dialog', 'Delete 2 runs');
  await project.delete(`/v2/workflows/dlq/${(await dead())[0].dlqId}`).expect(200);
  await tab.press('Delete 2 runs');
  await tab.shows('body', 'Deleted 1 run. Skipped 1');
  expect(await dead()).toMatchObject([{ dlqId }]);
  await tab.visit(project, '/runs?status=dead_letters');
  await tab.press('Replay failed…');
  await tab.page.getByLabel('Start', { exact: true }).selectOption('From the start');
  await tab.press('Replay 1 run');
  await tab.shows('body', 'Replayed 1 run');
  expect(await dead()).not.toContainEqual(expect.objectContaining({ dlqId }));
});

test('dead runs are resumed, singly and in bulk, with other retries and flow control', async () => {
  const { project, serve, trigger, reaches, client } = await workflowProject();
  const ran = [];
  let failuresLeft = Infinity;
  const url = serve(async (context) => {
    await context.run('first', () => ran.push(context.requestPayload));
    await context.run('second', () => (failuresLeft-- > 0 ? Promise.reject(new Error('Not yet')) : 'done'));
  });
  const fail = async (body) => reaches(await trigger(url, { body }), 'RUN_FAILED');
  const [{ dlqId }] = await Promise.all([1, 2, 3].map(fail));
  const succeed = (count, flowControlKey) =>
    until(async () => {
      const { body } = await project.get(`/v2/workflows/logs?state=RUN_SUCCESS&flowControlKey=${flowControlKey}`);
      return body.runs.length === count;
    });
  const retries = { Retries: '1', 'Retry delay, in ms': '0' };

  failuresLeft = 1;
  await tab.visit(project, `/runs/${dlqId}`);
  await submit('Replay…', { ...retries, 'Flow-control key': 'one' }, 'Replay', 'Replayed as wfr_');
  await succeed(1, 'one');

  failuresLeft = 1;
  await tab.visit(project, '/runs?status=dead_letters');
  await submit('Replay failed…', { Retries: '99' }, 'Replay 2 runs', 'Retries: ');
  await fillAll({ ...retries, 'Flow-control key': 'many', 'Its limits': 'parallelism=2' });
  await tab.press('Replay 2 runs');
  await tab.shows('body', 'Replayed 2 runs');
  await succeed(2, 'many');
  expect(ran).toHaveLength(3);
  expect((await client.dlq.list()).messages).toEqual([]);
  expect((await project.get('/v2/flowControl/many')).body.parallelismMax).toBe(2);

  await tab.visit(project, '/runs');
  await filterBy('Flow-control key', 'many');
  await until(async () => (await rows().count()) === 2);
  // It ends within the port, so it would match nothing if it were completed to a URL.
  await filterBy('Start of the URL', new URL(url).origin.slice(0, -1));
  await tab.shows('.chips', 'Start of the URL');
  await tab.page.reload();
  await until(async () => (await rows().count()) === 2);
});

test('a failure function that is in progress is cancelled', async () => {
  const { project, app, url, trigger, reaches, logOf } = await workflowProject();
  const release = latch();
  app.other = ({ headers }) => (headers['upstash-workflow-is-failure'] ? release.then(() => 500) : 500);
  const name = await trigger(url);
  await tab.visit(project, `/runs/${(await reaches(name, 'RUN_FAILED')).dlqId}`);
  await submit('Cancel the failure function…', {}, 'Cancel the function', 'Cancelled the failure function');
  release.open();
  await until(async () => (await system.sql('SELECT FROM work WHERE project_id = $1', [project.id])).length === 0);
  expect((await logOf(name)).failureFunction.state).toBe('CALLBACK_CANCELED');
  expect(await tab.shows('main', 'Cancelled')).not.toContain('the failure function');
});

test('messages and dead letters take the filters of /v2', async () => {
  const { project, receiver } = await workflowProject();
  await project.post('/v2/topics/all/endpoints', { endpoints: [{ url: `${receiver.url}/grouped` }] }).expect(200);
  const publish = (path, more) =>
    project
      .post(`/v2/${path}`)
      .set({ 'Upstash-Retries': 0, ...more })
      .expect(201);
  await publish('publish/all');
  await publish(`enqueue/mail/${receiver.url}/queued`);
  await publish(`publish/${receiver.url}/limited`, { 'Upstash-Flow-Control-Key': 'k' });
  await until(async () => (await project.get('/v2/dlq')).body.messages.length === 3);
  const cases = [
    ['URL group', 'all', '/grouped'],
    ['Queue', 'mail', '/queued'],
    ['Flow-control key', 'k', '/limited'],
    ['Path', '/queued', '/queued'],
  ];
  for (const [label, value, path] of cases) {
    await tab.visit(project, '/deliveries?kind=message&status=failed&caller_ip=127.0.0.1&response_status=404');
    await filterBy(label, value);
    await until(async () => (await rows().count()) === 1);
    await tab.shows('tbody', path);
    await tab.press('Delete dead letters…');
    await tab.shows('dialog', 'Delete 1 message');
    await tab.press('Close');
  }
  await filterBy('Caller IP', '192.0.2.1');
  await tab.shows('main', 'Nothing matches');
  await tab.visit(project, '/deliveries?kind=message&status=failed&url_group=all');
  await submit('Replay failed…', {}, 'Replay 1 message', 'Replayed 1 message');
  const timesSent = (path) => receiver.arrivals.filter(({ url }) => url === path).length;
  await until(() => timesSent('/grouped') === 2);
  expect((await project.get('/v2/logs?state=CREATED')).body.events).toHaveLength(4);
  await tab.visit(project, '/deliveries?kind=message&logged=ERROR');
  await tab.shows('tbody', '/grouped');
  await filterBy('Logged state', 'RETRY');
  await tab.shows('main', 'Nothing matches');
}, 60_000);
