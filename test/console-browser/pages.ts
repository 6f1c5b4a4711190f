import { MARKUP, openTab } from '../support/browser.ts';
import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { browser, elsewhere, system, tab } from './shared.ts';

describe('logging in', () => {
  test('the form stands in for a page, refuses a wrong token, and then shows that page', async () => {
    const { page, shows, press, troubles } = await openTab(browser, system.url);
    await page.goto(`${system.url}/admin/login#token=wrong`);
    await shows('form', 'That is not the admin token');
    expect(page.url()).toBe(`${system.url}/admin/login`);
    await page.goto(`${system.url}/admin/projects`);
    await page.getByLabel('Admin token').fill(` ${system.admin.token} `);
    await press('Log in');
    await shows('main', 'Requests this month');
    expect(await page.evaluate(() => document.cookie)).toBe('');
    await press('Log out');
    await page.waitForURL('**/admin/login');
    expect((await page.goto(`${system.url}/admin`)).status()).toBe(401);
    expect(troubles).toEqual([]);
    await page.close();
  });

  test('a form on another origin cannot use the login', async () => {
    const project = await system.project();
    const id = await project.send({ url: elsewhere.url, delay: '1h' });
    const action = `${system.url}/admin/api/projects/${project.id}/requests/${id}/cancel`;
    const body = `<form method="post" action="${action}"><button>Go</button></form>`;
    elsewhere.respond = () => ({ status: 200, headers: { 'Content-Type': 'text/html' }, body });
    await tab.page.goto(elsewhere.url);
    const [response] = await Promise.all([tab.page.waitForResponse(action), tab.press('Go')]);
    // Another port is the same site, so the cookie went along.
    expect((await response.request().allHeaders()).cookie).toContain('sendwell_');
    expect(response.status()).toBe(403);
    expect((await project.detail(id)).status).toBe('scheduled');
  });
});

test('a schedule shows its next runs, and can be run, paused and deleted', async () => {
  const project = await system.project();
  const receiver = await system.receiver();
  const timing = { type: 'cron', expression: '0 9 29 2 *', timezone: 'Asia/Tokyo' };
  await project.post('/v1/schedules', { name: MARKUP, timing, request: { url: receiver.url } }).expect(201);
  await tab.visit(project, '/schedules');
  await tab.page.getByLabel('Filter value').fill('no such name');
  await tab.press('Filter');
  await tab.shows('main', 'Nothing matches');
  await tab.page.getByLabel('Filter value').fill(MARKUP.slice(1, 6).toUpperCase());
  await tab.press('Filter');
  await tab.page.getByRole('link', { name: MARKUP }).click();
  const nextRuns = await tab.shows('[aria-label="Next runs"]', 'Asia/Tokyo', '29 Feb');
  expect(nextRuns.match(/29 Feb \d+, 09:00:00/g)).toHaveLength(5);
  await tab.press('Run now');
  await receiver.received(1);
  await tab.press('Pause');
  await tab.shows('main', 'Paused', 'None is planned');
  await tab.press('Delete…');
  await tab.press('Delete');
  await tab.shows('main', 'No schedules here');
});

test('a queue can be limited, paused and resumed', async () => {
  const project = await system.project();
  const receiver = await system.receiver();
  await tab.visit(project, '/flow');
  await tab.press('Set up a queue…');
  await tab.fill('Name', 'mail #1');
  await tab.fill('Attempts at once', '3');
  await tab.fill('Rate limit', '100');
  await tab.fill('Per period', '60');
  await tab.press('Save');
  await tab.shows('main', '3 at once · 100 per 1 min');
  await tab.press('Pause');
  await tab.shows('main', 'Paused');
  const id = await project.send({ url: receiver.url, queue: 'mail #1' });
  await tab.visit(project, '/destinations');
  await tab.shows('main', receiver.url);
  await tab.visit(project, `/deliveries/${id}`);
  await tab.shows('main', 'Its queue is paused');
  await tab.page.getByRole('link', { name: 'Queue mail #1' }).click();
  expect(receiver.arrivals).toEqual([]);
  await tab.press('Resume');
  await project.reaches(id, 'succeeded');
});

test('a job shows its chain as a tree, and a dead one can be replayed', async () => {
  const project = await jobsProject(system, () => 400);
  const root = await project.enqueue();
  const spawn = async (parent, n) =>
    (await project.spawn(parent, { delay_ms: 3_600_000, request: { query: { n } } }).expect(201)).body.data.job;
  const first = await spawn(root, 1);
  await spawn(root, 2);
  await spawn(first, 3);
  await project.reaches(root, 'dead');
  await tab.visit(project, '/deliveries?kind=job&status=failed');
  await tab.page.getByRole('link', { name: 'work', exact: true }).click();
  await tab.shows('main', 'Chain of 4 jobs', 'HTTP 400');
  const tree = await tab.page
    .locator('.tree li')
    .evaluateAll((items) => items.map((item) => [item.ariaLevel, item.querySelector('code').textContent]));
  expect(tree).toEqual([
    ['1', ''],
    ['2', 'n=1'],
    ['3', 'n=3'],
    ['2', 'n=2'],
  ]);
  project.receiver.respond = () => 200;
  await tab.press('Replay…');
  await tab.press('Replay');
  await project.reaches(root, 'succeeded');
  await tab.press('Cancel the chain…');
  await tab.press('Cancel the chain');
  await tab.shows('[role=status]', 'Cancelled 3 jobs');
});

test('a new project shows its key once and its usage, and the key can be revoked', async () => {
  await tab.page.goto(`${system.url}/admin/projects`);
  await tab.press('New project…');
  await tab.page.getByRole('textbox', { name: 'Name' }).fill('Shop');
  await tab.fill('Requests a month', '50');
  await tab.press('Create');
  const key = await tab.page.getByRole('textbox', { name: 'API key' }).inputValue();
  const send = () => system.post('/v1/requests', { url: elsewhere.url, delay: '1h' }).auth(key, { type: 'bearer' });
  await send().expect(201);
  await tab.press('Close');
  await tab.page.getByRole('link', { name: 'Shop' }).click();
  expect(await tab.shows('main', '1 of 50', key.slice(-4))).not.toContain(key);
  await tab.press('Revoke…');
  await tab.press('Revoke');
  await tab.shows('main', 'Revoked');
  await send().expect(401);
});

test('a page shows that it loads, says when it cannot, and recovers', async () => {
  const { page } = tab;
  const read = new Promise((resolve) => page.route('**/api/overview', resolve, { times: 1 }));
  await page.goto(`${system.url}/admin`);
  await page.getByRole('progressbar', { name: 'Loading' }).waitFor();
  await (await read).abort();
  await tab.shows('main', 'The server did not answer');
  await tab.press('Try again');
  await tab.shows('main', 'Throughput', 'Failures', 'Delivery lag', 'Backlog', `pid ${process.pid}`);
  expect(await page.locator('canvas').count()).toBe(4);
});

test('the theme follows the system until one is chosen, and the choice is kept', async () => {
  const { page } = tab;
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]) < 128);
  await page.goto(`${system.url}/admin`);
  expect(await isDark()).toBe(false);
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await isDark()).toBe(true);
  await tab.press('Theme: system');
  await until(async () => !(await isDark()));
  await page.reload();
  await tab.shows('aside', 'Theme: light');
  expect(await isDark()).toBe(false);
});

test('Bull Board shows a delayed request but not a cancelled one, and the way back', async () => {
  const id = await system.send({ url: elsewhere.url, delay: 50 });
  const cancelled = await system.send({ url: elsewhere.url, delay: 50 });
  await system.post(`/v1/requests/${cancelled}/cancel`).expect(200);
  await tab.page.goto(`${system.url}/admin`);
  await tab.page.getByRole('link', { name: 'Bull Board' }).click();
  await tab.shows('body', 'due', 'timers', 'schedules');
  await tab.page.goto(`${system.url}/admin/queues/queue/timers?status=delayed`);
  expect(await tab.shows('body', id, 'within 15 minutes')).not.toContain(cancelled);
  await tab.page.getByRole('link', { name: 'Back to the console' }).click();
  await tab.shows('main', 'Overview');
});

test('alerts are set, tested and turned off, and a kept response is shown as text', async () => {
  const project = await system.project();
  const { url } = await system.receiver(() => ({ status: 200, headers: { 'X-Note': 'noted' }, body: MARKUP }));
  await tab.visit(project, '/alerts');
  await tab.press('Set the URL…');
  await tab.page.getByRole('textbox', { name: 'URL' }).fill(`${url}/very-secret`);
  await tab.press('Save');
  await tab.press('Send a test');
  expect(await tab.showsOnceSent('main', `${url}/[REDACTED]`, 'Succeeded')).not.toContain('very-secret');
  await tab.page.getByRole('link', { name: 'test', exact: true }).click();
  expect(await tab.shows('main', 'Attempt 1', 'HTTP 200')).not.toMatch(/very-secret/);
  await tab.page.goBack();
  await tab.press('Turn off…');
  await tab.press('Turn off');
  await tab.shows('main', 'Alerts are off');

  const id = await project.send({ url, keep_response: true });
  await project.reaches(id, 'succeeded');
  await tab.visit(project, `/deliveries/${id}`);
  await tab.press('Show response');
  await tab.shows('main', 'x-note', 'noted', MARKUP);
});
