import { untilHealth } from '../support/flow.ts';
import { jobsProject, testCatalogue } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { dataOf, elsewhere, filterBy, link, rows, sendMany, system, tab } from './shared.ts';

const hasRows = (count) => until(async () => (await rows().count()) === count);

test('a request is sent from the console, and the page says when the plan refuses more', async () => {
  const project = await system.project({ monthly_requests: 1 });
  const receiver = await system.receiver();
  await tab.visit(project, '/deliveries');
  await tab.press('Send a request…');
  await tab.fill('URL', 'https://10.0.0.1/');
  await tab.press('Send');
  await tab.shows('dialog [role=alert]', 'URL: ');
  await tab.fill('URL', receiver.url);
  await tab.page.getByLabel('Format').selectOption('Text');
  await tab.fill('Body', ' two\nlines ');
  await tab.page.getByText('More options').click();
  await tab.page.getByLabel('Keep the last response').check();
  await tab.press('Send');
  await tab.shows('main', 'Timeline', 'New requests are refused');
  await receiver.received(1);
  expect(receiver.arrivals[0].text).toBe(' two\nlines ');
  await tab.showsOnceSent('main', 'Show response');
});

test("a destination's row leads to all its work, and messages are found by label or by a pasted address", async () => {
  const project = await jobsProject(system, () => 401);
  const { url } = project.receiver;
  await project.enqueue();
  await project.send({ url });
  for (const label of ['red', 'blue'])
    await project.post(`/v2/publish/${url}/${label}`, 'hi').set({ 'Upstash-Label': label, 'Upstash-Retries': 0 });
  await until(async () => (await dataOf(project.get('/v1/deliveries?status=failed'))).items.length === 4);
  await until(async () => (await dataOf(project.get('/v1/destinations'))).items.length === 1);
  await tab.visit(project, '/destinations');
  await link(url).click();
  await tab.shows('tbody', 'Job', 'Request', 'QStash message');

  await tab.visit(project, '/deliveries?kind=message');
  await filterBy('Response', '401');
  await tab.press('Replay failed…');
  await tab.shows('dialog', 'Choose one host to replace a header');
  await tab.press('Close');
  await filterBy('Label', 'red');
  await hasRows(1);
  await tab.press('Replay failed…');
  await tab.page.getByLabel('Host', { exact: true }).fill(new URL(url).host);
  await tab.fill('Replace headers', 'Authorization: Bearer fresh');
  project.receiver.respond = () => 200;
  await tab.press('Replay 1 QStash message');
  await project.receiver.received(5);
  expect(project.receiver.arrivals[4]).toMatchObject({ url: '/red', headers: { authorization: 'Bearer fresh' } });
  await filterBy('Host', `${url}/red`);
  await tab.shows('.chips', new URL(url).host);
  await link('/red').click();
  await tab.shows('main', 'It has been replayed 1 time');
  await tab.press('Replay…');
  await tab.shows('dialog', 'replayed already');
});

test('a job is enqueued, says why it could not run, and is replayed in bulk once the catalogue is edited', async () => {
  const project = await jobsProject(system, () => 400);
  await tab.visit(project, '/deliveries?kind=job&user_id=u-9');
  await tab.shows('main', 'Nothing matches');
  await tab.press('Enqueue a job…');
  for (const [name, value] of Object.entries({ Operation: 'patient', User: 'u-9', 'Enqueued by': 'start' }))
    await tab.page.getByRole('textbox', { name }).fill(value);
  await tab.press('Enqueue');
  await tab.shows('main', 'Timeline');
  const job = await project.reaches((await project.list())[0], 'dead');
  const catalogue = testCatalogue(project.receiver.url);
  const without = { ...testCatalogue(project.receiver.url, { '/patient': {} }), triggers: {}, settings: {} };
  await project.put('/v1/operations', without).expect(200);
  await project.post(`/v1/jobs/${job.id}/retry`).expect(200);
  await until(async () => (await project.read(job.id)).error_message?.includes('patient'));
  await tab.refresh();
  expect(await tab.shows('.notice', 'It was not sent', 'patient')).not.toMatch(/400|resolves/);

  project.receiver.respond = () => 200;
  await link('Settings').click();
  await tab.press('Edit the catalogue…');
  await tab.fill('OpenAPI document', JSON.stringify(catalogue.openapi));
  await tab.press('Save');
  await link('patient').click();
  await tab.press('Replay failed…');
  await tab.press('Replay 1 job');
  await project.reaches(job, 'succeeded');
});

test('a long chain shows the open job, and cancelling it says what happens to a running one', async () => {
  const project = await jobsProject(system, () => new Promise(() => {}));
  const root = await project.enqueue();
  const spawned = await Promise.all(Array.from({ length: 39 }, () => project.spawn(root, { delay_ms: 3_600_000 })));
  await project.post('/v1/jobs/cancel', { filter: { parent_job_id: root.id } }).expect(200);
  await project.reaches(root, 'running');
  await tab.visit(
    project,
    `/deliveries/${spawned
      .map(({ body }) => body.data.job.id)
      .sort()
      .at(-1)}`,
  );
  const [list, open] = await Promise.all(
    ['.tree', '.tree [aria-current]'].map((each) => tab.page.locator(each).boundingBox()),
  );
  expect(open.y + open.height).toBeLessThanOrEqual(list.y + list.height);
  await tab.press('Cancel the chain…');
  await tab.press('Cancel the chain');
  expect(await tab.shows('[role=status]', 'will not be retried')).toBe('1 running job will not be retried');
});

test('going back keeps the filters, the page and the scroll position', async () => {
  const project = await system.project();
  await sendMany(project, 101, { url: elsewhere.url, delay: '1h' });
  await tab.visit(project, '/deliveries?status=scheduled');
  await link('Next page').click();
  await link('Previous page').waitFor();
  const second = tab.page.url();
  await link('Next page').click();
  await hasRows(1);
  await link('Previous page').click();
  await hasRows(50);
  const scrolled = () => tab.page.evaluate(() => scrollY);
  await rows().last().scrollIntoViewIfNeeded();
  const position = await scrolled();
  expect(position).toBeGreaterThan(500);
  await rows().last().getByRole('link').click();
  await tab.shows('main', 'Timeline');
  expect(await link('← Deliveries').evaluate(({ href }) => href)).toBe(second);
  await tab.page.goBack();
  await until(async () => (await scrolled()) === position);
  expect(tab.page.url()).toBe(second);
});

test('a signing secret is shown only when asked for, and can be rotated', async () => {
  const project = await system.project();
  const secrets = () => dataOf(project.get('/v1/signing-secrets'));
  const { current } = await secrets();
  await tab.visit(project, '/settings');
  expect(await tab.shows('main', 'Signing secrets')).not.toContain(current);
  await tab.page.getByRole('group', { name: 'webhook' }).getByRole('button', { name: 'Rotate…' }).click();
  await tab.press('Rotate');
  expect(await tab.page.getByLabel('Previous secret').inputValue()).toBe(current);
  expect(await tab.page.getByLabel('Current secret').inputValue()).toBe((await secrets()).current);
});

test('work for a held destination says why it waits, and once it is cancelled the destination is idle', async () => {
  const [project, down] = [await system.project(), await system.receiver(() => 503)];
  await sendMany(project, 24, { url: down.url, backoff: { initial_ms: 10 } });
  await untilHealth(project, down, 'held');
  await tab.visit(project, `/deliveries/${await project.send({ url: down.url })}`);
  await tab.showsOnceSent('main', 'Go to the destinations');
  await link('Go to the destinations').click();
  await tab.shows('tbody .lines:has(time)', '503', 'Held');
  await project.post('/v1/requests/cancel', { all: true }).expect(200);
  await tab.showsOnceSent('tbody', 'Idle');
  await tab.visit(project, '/deliveries?status=cancelled&completed_after=2020-01-01T00:00:00Z');
  await tab.shows('tbody', 'Cancelled');
});
