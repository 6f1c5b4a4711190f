import { elsewhere, fillIn, link, system, tab } from './shared.ts';

test('QStash queues and URL groups are made, changed and deleted', async () => {
  const project = await system.project();
  const read = async (path) => (await project.get(`/v2/${path}`).expect(200)).body;
  async function submit(opener, fields, confirm, result) {
    await tab.press(opener);
    for (const [label, value] of Object.entries(fields)) await fillIn(label, value);
    await tab.press(confirm);
    await tab.shows('body', result);
  }
  await tab.visit(project, '/flow');
  await link('QStash queues and URL groups').click();
  await tab.shows('main', 'There is no QStash queue');
  await submit('Set up a queue…', { Name: 'mail' }, 'Save', 'Saved mail');
  await tab.press('Pause');
  await submit('Limit…', { 'Messages at once': '987' }, 'Save', '987');
  expect(await read('queues')).toMatchObject([{ name: 'mail', parallelism: 987, paused: true }]);
  await submit('Delete…', {}, 'Delete', 'Deleted mail');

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
  await key.get(path).set('Cookie', cookie).expect(200);
  await key.post(path, { queueName: 'mail' }).set('Cookie', cookie).expect(403);
});
