import { MARKUP } from '../support/browser.ts';
import { until } from '../support/until.ts';
import { confirmTwice, dataOf, elsewhere, fillIn, filterBy, link, rows, submit, system, tab } from './shared.ts';

test('QStash queues and URL groups are made, changed and deleted', async () => {
  const project = await system.project();
  const read = async (path) => (await project.get(`/v2/${path}`).expect(200)).body;
  await tab.visit(project, '/flow');
  await link('QStash queues').click();
  await tab.shows('main', 'Nothing here has limits or waiting work', 'QStash queues');
  await tab.page.waitForURL('**/flow/qstash?*');
  await submit('Set up a queue…', { Name: 'mail' }, 'Save', 'Saved mail');
  await tab.press('Pause');
  await submit('Limits…', { 'Attempts at once': '987' }, 'Save', '987');
  expect(await read('queues')).toMatchObject([{ name: 'mail', parallelism: 987, paused: true }]);
  await tab.press('Limits…');
  await submit('Delete this queue…', {}, 'Delete', 'Deleted mail');

  await tab.visit(project, '/qstash-groups');
  const [a, b] = [`${elsewhere.url}/a`, `${elsewhere.url}/b`];
  await submit('New group…', { Group: 'all', URL: 'nonsense' }, 'Add', 'URL: ');
  await fillIn('URL', a);
  await tab.press('Add');
  await submit('Add…', { URL: b, 'Name of the URL': 'second' }, 'Add', `${b} second`);
  await submit('Remove…', {}, 'Remove', 'Removed the URL from all');
  expect(await read('topics')).toMatchObject([{ name: 'all', endpoints: [{ name: 'second', url: b }] }]);
  await submit('Delete…', {}, 'Delete', 'Deleted all');
  expect([await read('queues'), await read('topics')]).toEqual([[], []]);
});

test('a key that may only read cannot change them through the console', async () => {
  const project = await system.project();
  const key = await system.key(project, ['read']);
  const [cookie] = (await key.post('/admin/login').expect(200)).headers['set-cookie'];
  const path = `/admin/api/projects/${project.id}/qstash/queues`;
  await key.get(`/admin/api/projects/${project.id}/limits`).set('Cookie', cookie).expect(200);
  await key.post(path, { queueName: 'mail' }).set('Cookie', cookie).expect(403);
  const base = `/admin/api/projects/${project.id}`;
  for (const each of ['keys', 'schedules/sch_1'])
    await key.get(`${base}/qstash/${each}`).set('Cookie', cookie).expect(403);
  const writes = ['keys/rotate', 'token', 'schedules', 'publish', 'batch', 'trigger', 'flowControl/a/pause'];
  await key.post(`${base}/deliveries/replay`, { kind: 'message', all: true }).set('Cookie', cookie).expect(403);
  for (const each of writes) await key.post(`${base}/qstash/${each}`).set('Cookie', cookie).expect(403);
});

test('a flow-control key is paused, pinned, unpinned and reset', async () => {
  const project = await system.project();
  const key = `user/7 ${MARKUP}`;
  const read = async () => (await project.get('/v2/flowControl').expect(200)).body[0];
  await project
    .post(`/v2/publish/${elsewhere.url}`)
    .set({ 'Upstash-Flow-Control-Key': key, 'Upstash-Flow-Control-Value': 'parallelism=2, rate=5, period=10m' })
    .expect(201);
  await tab.visit(project, '/flow/flow-control');
  await tab.showsOnceSent('main', key, '5 per 10 min · 1 used');
  await tab.press('Pause');
  await submit('Limits…', { 'Rate limit': '9' }, 'Pin', '9 per 10 min');
  const pinned = { isPinnedRate: true, isPinnedParallelism: false };
  expect(await read()).toMatchObject({ ...pinned, isPaused: true, parallelismMax: 2, rateMax: 9, ratePeriod: 600 });
  await submit('Unpin…', {}, 'Unpin', 'Unpinned');
  await submit('Reset…', {}, 'Reset', 'Reset the rate of');
  expect(await read()).toMatchObject({ isPinnedRate: false, rateMax: 9, rateCount: 0 });

  const viewport = tab.page.viewportSize();
  try {
    await tab.page.setViewportSize({ ...viewport, width: 900 });
    await until(() => tab.page.locator('.scroller').evaluate((each) => each.scrollWidth <= each.clientWidth));
  } finally {
    await tab.page.setViewportSize(viewport);
  }
});

test('2,000 queues are shown 50 at a time, and can be searched', async () => {
  const project = await system.project();
  await system.sql(
    `INSERT INTO queue (project_id, name, parallelism)
     SELECT $1, 'qstash/queue/q' || lpad(n::text, 4, '0'), 1 FROM generate_series(1, 2000) AS n`,
    [project.id],
  );
  await tab.visit(project, '/flow');
  await tab.shows('tbody', 'q0001', 'q0050');
  expect(await rows().count()).toBe(50);
  await link('Next page').click();
  expect(await tab.shows('tbody', 'q0051', 'q0100')).not.toContain('q0050');
  await filterBy('Search', 'Q1999');
  await tab.shows('tbody', 'q1999');
  expect(await rows().count()).toBe(1);
});

test('the signing keys are hidden until asked for and rotate once, and a key is made into a token', async () => {
  const [project, other] = [await system.project(), await system.project()];
  const read = async (path) => (await project.get(`/v2/${path}`).expect(200)).body;
  const shown = (name) => tab.page.getByRole('textbox', { name }).inputValue();
  const keys = tab.page.getByRole('group', { name: 'QStash' });
  const before = await read('keys');
  await tab.visit(project, '/settings');
  await keys.waitFor();
  expect(await tab.page.content()).not.toContain(before.current);
  await keys.getByRole('button', { name: 'Show' }).click();
  expect(await shown('QSTASH_CURRENT_SIGNING_KEY')).toBe(before.current);
  await tab.press('Close');
  await keys.getByRole('button', { name: 'Rotate…' }).click();
  await confirmTwice('**/rotate', 'Rotate');
  expect({ current: before.next, next: await shown('QSTASH_NEXT_SIGNING_KEY') }).toEqual(await read('keys'));
  await tab.press('Close');

  await submit('Get a token…', { 'API key': other.token }, 'Get the token', 'not a working key of this project');
  await fillIn('API key', project.token);
  await tab.press('Get the token');
  expect(await shown('QSTASH_TOKEN')).toBe((await read('token')).token);
  const { items } = await dataOf(project.get('/v1/audit'));
  expect(items.map(({ action }) => action).filter((action) => /QstashKeys/.test(action))).toEqual([
    'rotateQstashKeys',
    'getQstashKeys',
  ]);
});
