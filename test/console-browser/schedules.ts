import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { dataOf, elsewhere, link, newSchedule, system, tab } from './shared.ts';

test('a schedule is created with a preview, and an edit keeps what it does not touch', async () => {
  const project = await system.project();
  const receiver = await system.receiver();
  await newSchedule(project, 'Older', { key: 'taken' });
  await tab.visit(project, '/schedules');
  await tab.press('New schedule…');
  const fill = (name, value) => tab.page.getByRole('textbox', { name, exact: true }).fill(value);
  await fill('Name', 'Leap day');
  await fill('Key', 'taken');
  await fill('Time zone', 'Asia/Tokyo');
  await fill('Cron expression', '0 9 29');
  await tab.shows('[aria-label=Preview]', 'fields');
  await fill('Cron expression', '0 9 29 2 *');
  await tab.shows('[aria-label=Preview]', '29 Feb', '09:00:00 GMT+9');
  await fill('URL', receiver.url);
  await fill('Body', '{"n": 12345678901234567890}');
  await fill('Headers', 'X-Token: secret');
  await tab.press('Create');
  await tab.shows('dialog', 'The schedule Older already has it');
  await fill('Key', 'leap');
  await tab.press('Create');

  await tab.press('Edit…');
  await project.patch('/v1/schedules/leap', { request: { queue: 'meanwhile' } }).expect(200);
  await tab.page.getByLabel('Timing').selectOption('interval');
  await tab.fill('Seconds between runs', '7200');
  await tab.shows('[aria-label=Preview]', 'in 4 h');
  await fill('URL', `${receiver.url}/moved`);
  await tab.press('Save');
  await tab.shows('main', 'Every 2 h', 'meanwhile');
  await tab.press('Run now');
  await receiver.received(1);
  expect(receiver.arrivals).toMatchObject([
    { url: '/moved', text: '{"n":12345678901234567890}', headers: { 'x-token': 'secret' } },
  ]);
});

test('a schedule and its jobs link to each other, and the list shows that the last one failed', async () => {
  const project = await jobsProject(system, () => 400);
  const { id } = await newSchedule(project, 'nightly', { request: null, job: { operation_id: 'work', user_id: 'u' } });
  await project.reaches(await dataOf(project.post(`/v1/schedules/${id}/trigger`)), 'dead');
  await tab.visit(project, '/schedules');
  await tab.shows('tbody', 'Failed');
  await link('nightly').click();
  await tab.page.locator('.row-link', { hasText: 'work' }).click();
  await link(id).click();
  await tab.shows('main', 'Recent runs');
});

test('a QStash schedule is listed, is found by its id from another project, and can be paused', async () => {
  const project = await system.project();
  const created = project.post(`/v2/schedules/${elsewhere.url}`, 'hi').set('Upstash-Cron', '* * * * *');
  const { scheduleId } = (await created.expect(201)).body;
  const [{ id }] = await system.sql(
    "UPDATE schedule SET next_run_at = now() + interval '1 day' WHERE project_id = $1 RETURNING id",
    [project.id],
  );
  await tab.visit(project, '/deliveries');
  await tab.fill('Find by id', scheduleId);
  await tab.page.keyboard.press('Enter');
  await tab.shows('tbody', 'QStash', scheduleId);
  await tab.visit(await system.project(), '/schedules');
  await tab.fill('Find by id', id);
  await tab.page.keyboard.press('Enter');
  await tab.press('Pause');
  await until(async () => (await project.get(`/v2/schedules/${scheduleId}`)).body.isPaused);

  await tab.shows('main', 'Resume');
  await project.delete(`/v2/schedules/${scheduleId}`).expect(200);
  await tab.refresh();
  expect(await tab.shows('main', 'No such schedule')).not.toContain('Resume');
});
