import { MARKUP } from '../support/browser.ts';
import { until } from '../support/until.ts';
import { confirmTwice, dataOf, elsewhere, fillAll, submit, system, tab } from './shared.ts';

const readAll = async (project) => (await project.get('/v2/schedules').expect(200)).body;

async function openSchedule(project) {
  const { items } = await dataOf(system.admin.get(`/admin/api/projects/${project.id}/schedules`));
  await tab.visit(project, `/schedules/${items[0].id}`);
}

test('a QStash schedule is created once, and never replaces another', async () => {
  const project = await system.project();
  const fields = { 'Cron expression': '0 9 * * *', 'Time zone': 'Asia/Tokyo', 'URL or URL group': elsewhere.url };
  await tab.visit(project, '/schedules');
  await submit(
    'New QStash schedule…',
    { ...fields, Body: MARKUP, Headers: 'X-Who: Zoë', Retries: '99' },
    'Create',
    'Retries: ',
  );
  await tab.shows('.preview', '09:00:00');
  await fillAll({ Retries: '1' });
  await confirmTwice('**/qstash/schedules', 'Create');
  await tab.shows('body', 'Created scd_');
  const made = await readAll(project);
  expect(made).toMatchObject([
    { cron: 'CRON_TZ=Asia/Tokyo 0 9 * * *', body: MARKUP, retries: 1, header: { 'X-Who': ['Zoë'] } },
  ]);
  await tab.visit(project, '/schedules');
  await submit(
    'New QStash schedule…',
    { ...fields, 'Schedule id': made[0].scheduleId },
    'Create',
    'Another schedule has it',
  );
  expect(await readAll(project)).toEqual(made);
});

test('editing a QStash schedule changes only what was edited', async () => {
  const project = await system.project();
  const receiver = await system.receiver();
  const save = (more) =>
    project
      .post(`/v2/schedules/${receiver.url}/hook`, Buffer.from([0xff, 0, 1]))
      .set({
        'Content-Type': 'application/octet-stream',
        'Upstash-Cron': '0 0 1 1 *',
        'Upstash-Schedule-Id': 'yearly',
        'Upstash-Method': 'PUT',
        'Upstash-Label': 'a,b',
        'Upstash-Flow-Control-Key': 'k',
        'Upstash-Flow-Control-Value': 'rate=30, period=1500ms',
        'Upstash-Forward-Authorization': 'first',
        'Upstash-Forward-X-Old': 'old',
        'Upstash-Callback': `${receiver.url}/callback`,
        'Upstash-Callback-Forward-Token': 'for the callback',
        ...more,
      })
      .expect(201);
  await save();
  await openSchedule(project);
  await tab.press('Edit…');
  await fillAll({ Headers: 'Authorization: [REDACTED]\nX-New: new' });
  expect(await tab.page.getByLabel('Other Upstash headers').inputValue()).toBe(
    'upstash-callback-forward-Token: [REDACTED]',
  );
  await save({ 'Upstash-Retries': '7', 'Upstash-Forward-Authorization': 'second' });
  const [before] = await readAll(project);
  await tab.press('Save');
  await tab.shows('body', 'Saved yearly');
  const header = { 'Content-Type': ['application/octet-stream'], Authorization: ['second'], 'X-New': ['new'] };
  expect(await readAll(project)).toEqual([{ ...before, header }]);

  await submit('Edit…', { 'URL or URL group': elsewhere.url }, 'Save', 'URL or URL group: To change this');
  await fillAll({ 'URL or URL group': `${receiver.url}/hook`, 'Cron expression': '* * * * * *' });
  await tab.press('Save');
  const arrival = await until(() => receiver.arrivals.find(({ url }) => url === '/callback'));
  await project.post('/v2/schedules/yearly/pause').expect(200);
  expect(arrival.headers.token).toBe('for the callback');
  expect(JSON.parse(arrival.text).sourceBody).toBe(before.bodyBase64);
  await submit('Edit…', { Callback: '' }, 'Save', 'Saved yearly');
  await until(async () => (await readAll(project))[0].callback === undefined);
  await openSchedule(project);
  await tab.press('Edit…');
  expect(await tab.page.getByLabel('Body', { exact: true }).inputValue()).toBe('/wAB');
  await fillAll({ Body: '/wAC' });
  await tab.press('Save');
  await until(async () => (await readAll(project))[0].bodyBase64 === '/wAC');
});

test('a body that the API redacts is not shown, and cannot be uncovered by an edit', async () => {
  const project = await system.project();
  await project
    .post(`/v2/schedules/${elsewhere.url}`, { secret: 1 })
    .set({ 'Upstash-Cron': '0 0 1 1 *', 'Upstash-Redact-Fields': 'body' })
    .expect(201);
  const [before] = await readAll(project);
  await openSchedule(project);
  await submit('Edit…', { 'Other Upstash headers': '' }, 'Save', 'To change this');
  expect(await tab.page.getByLabel('Body', { exact: true }).inputValue()).toBe('[REDACTED]');
  await tab.press('Close');
  await submit('Edit…', { Retries: '0' }, 'Save', 'Saved');
  expect(await readAll(project)).toEqual([{ ...before, retries: 0 }]);
});
