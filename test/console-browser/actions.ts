import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { button, dataOf, elsewhere, intercept, link, newSchedule, rows, sendMany, system, tab } from './shared.ts';

/** The second click of a double click, after the first has changed what is on the page. */
async function secondClickOn(name) {
  await button(name).hover();
  await tab.page.mouse.down({ clickCount: 2 });
  await tab.page.mouse.up({ clickCount: 2 });
}

describe('an action happens once, on what was shown', () => {
  test('the second click of a double click presses nothing', async () => {
    const project = await jobsProject(system);
    const job = await project.enqueue({ delay_ms: 3 * 86_400_000 });
    await tab.visit(project, `/deliveries/${job.id}`);
    await tab.press('Cancel…');
    await secondClickOn('Cancel the job');
    expect((await project.read(job.id)).job.status).toBe('pending');
    await tab.press('Cancel the job');
    await secondClickOn('Replay…');
    expect(await tab.page.locator('dialog').count()).toBe(0);

    await tab.visit(project, `/projects/${project.id}`);
    await tab.press('New key…');
    await tab.press('Create');
    await tab.shows('dialog', 'Copy the API key');
    await secondClickOn('Close');
    await tab.press('Copy');
    await tab.shows('dialog', 'Copied');
    await tab.page.getByRole('textbox', { name: 'API key' }).press('Enter');
    await tab.page.locator('dialog').waitFor({ state: 'detached' });
  });

  test('a double click creates one project, and pauses one queue', async () => {
    const project = await system.project();
    for (const name of ['a', 'b']) await project.put(`/v1/queues/${name}`, { parallelism: 1 }).expect(200);
    await tab.visit(project, '/flow');
    await button('Pause').first().dblclick();
    await secondClickOn('Resume');
    await link('Search all projects').click();
    await button('New project…').dblclick();
    await tab.page.getByRole('textbox', { name: 'Name' }).fill('Clicked twice');
    await button('Create').dblclick();
    await tab.shows('dialog', 'Copy the API key');
    expect(await system.sql("SELECT FROM project WHERE name = 'Clicked twice'")).toHaveLength(1);
    expect((await dataOf(project.get('/v1/queues'))).items.filter(({ paused }) => paused)).toHaveLength(1);
  });

  test('a click that is repeated after its answer was lost makes one run, and a later one makes another', async () => {
    const project = await system.project();
    const { id } = await newSchedule(project, 'once');
    const runs = async () => (await dataOf(project.get('/v1/requests'))).items.length;
    await tab.visit(project, `/schedules/${id}`);
    const first = intercept('**/trigger');
    await tab.press('Run now');
    await (await first).fetch();
    await (await first).abort();
    await tab.shows('[role=status]', 'may or may not have been done');
    await tab.press('Run now');
    await tab.shows('[role=status]', 'Triggered');
    expect(await runs()).toBe(1);
    await tab.press('Run now');
    await until(async () => (await runs()) === 2);
  });

  test('rows keep still under the pointer', async () => {
    const project = await system.project();
    const { id } = await newSchedule(project, 'meant');
    await tab.visit(project, '/schedules');
    await button('Pause').hover();
    await newSchedule(project, 'newcomer');
    await tab.refresh();
    await tab.shows('main', 'New rows will appear');
    await tab.page.mouse.down();
    await tab.page.mouse.up();
    await tab.shows('[role=status]', 'Paused meant');
    await secondClickOn('Resume');
    await tab.page.mouse.move(0, 0);
    await link('newcomer').waitFor();
    expect((await dataOf(project.get('/v1/schedules?status=paused'))).items).toMatchObject([{ id }]);
  });

  test('a form sends only what was changed', async () => {
    const project = await system.project({ monthly_requests: 10 });
    const limits = { rate: { limit: 5, period_seconds: 60 }, ordered: true };
    await project.put('/v1/queues/mail', limits).expect(200);
    await tab.visit(project, '/flow');
    await tab.press('Set up a queue…');
    await tab.fill('Name', 'mail');
    await tab.fill('Attempts at once', '2');
    await tab.press('Save');
    await tab.shows('main', '2 at once · 5 per 1 min · ordered');
    await tab.press('Limits…');
    await tab.fill('Rate limit', '');
    await tab.press('Save');
    await tab.shows('main', '2 at once · ordered');

    await tab.visit(project, `/projects/${project.id}`);
    await tab.press('Name and plan…');
    await system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { monthly_requests: 99 } }).expect(200);
    await tab.page.getByRole('textbox', { name: 'Name' }).fill('renamed');
    await tab.press('Save');
    await tab.shows('main', 'renamed', '0 of 99');
  });

  test('a bulk dialog names its project, closes at Back, and covers only what it counted', async () => {
    const [other, project] = [await system.project(), await system.project()];
    await system.admin.patch(`/v1/admin/projects/${project.id}`, { name: 'Bulk' }).expect(200);
    const later = { url: elsewhere.url, delay: '1h' };
    await sendMany(project, 3, later);
    await tab.visit(other, '/deliveries');
    await tab.page.getByLabel('Project', { exact: true }).selectOption(project.id);
    await tab.press('Cancel unfinished…');
    await tab.shows('dialog', 'In the project Bulk', '3 deliveries');
    await tab.page.goBack();
    await tab.page.locator('dialog').waitFor({ state: 'detached' });
    await tab.page.goForward();
    await tab.press('Cancel unfinished…');
    await button('Cancel 3 deliveries').waitFor();
    await sendMany(project, 20, later);
    await tab.press('Cancel 3 deliveries');
    await tab.shows('[role=status]', 'Cancelled 3 deliveries');
    expect((await dataOf(project.get('/v1/requests?status=scheduled'))).items).toHaveLength(20);
    await until(async () => (await rows().count()) === 23);
  });
});

describe('an action reports its result', () => {
  test('also when its dialog was closed', async () => {
    const project = await system.project();
    await tab.visit(project, `/deliveries/${await project.send({ url: elsewhere.url, delay: '1h' })}`);
    const cancel = intercept('**/cancel');
    await tab.press('Cancel…');
    await tab.press('Cancel the request');
    await tab.press('Close');
    await (await cancel).fulfill({ status: 502, body: 'Bad gateway' });
    await tab.shows('[role=status]', 'The server answered 502');
    await tab.press('Dismiss');
  });

  test('also when the call hangs', async () => {
    const project = await system.project();
    await tab.visit(project, `/schedules/${(await newSchedule(project, 'hangs')).id}`);
    await button('Pause').waitFor();
    // The next call's time limit passes at once, in place of a wait of 20 seconds.
    await tab.page.evaluate(() => {
      const timeout = AbortSignal.timeout.bind(AbortSignal);
      addEventListener('click', () => (AbortSignal.timeout = () => ((AbortSignal.timeout = timeout), timeout(200))), {
        capture: true,
        once: true,
      });
    });
    await tab.page.route('**/pause', () => {}, { times: 1 });
    await tab.press('Pause');
    await tab.shows('[role=status]', 'The server did not answer');
    await tab.page.unroute('**/pause');
    await tab.press('Pause');
    await tab.shows('[role=status]', 'Paused hangs');
  });

  test('a logout that fails says that the login still holds', async () => {
    await tab.page.route('**/logout', (route) => route.abort(), { times: 1 });
    await tab.press('Log out');
    await tab.shows('[role=status]', 'You are still logged in');
  });

  test('a move says when it will send at once, and is refused past the expiry under the name of its field', async () => {
    const project = await system.project();
    const expires_at = new Date(Date.now() + 7_200_000).toISOString();
    await tab.visit(project, `/deliveries/${await project.send({ url: elsewhere.url, delay: '1h', expires_at })}`);
    await tab.press('Move…');
    await tab.fill('Or at', '2020-01-01T09:00');
    await tab.shows('dialog', 'That time has passed', 'Send now');
    await tab.fill('Or at', '');
    await tab.fill('Send it in', '3h');
    await tab.press('Move');
    await tab.shows('dialog', 'Send it in: It expires at');
    await tab.fill('Send it in', '90m');
    await tab.press('Move');
    await tab.shows('main', 'is due in 1.5 h');
  });
});
