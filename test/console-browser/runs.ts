import { MARKUP } from '../support/browser.ts';
import { link, rows, submit, tab, workflowProject } from './shared.ts';

test("a run's page shows what it waits for, and notifies, replays and cancels it", async () => {
  const { project, serve, trigger, reaches } = await workflowProject();
  let isBroken = true;
  const url = serve(async (context) => {
    const { eventData } = await context.waitForEvent(MARKUP, 'approved');
    return context.run('pay', () =>
      isBroken ? Promise.reject(new Error('The bank is closed')) : `paid for ${eventData}`,
    );
  });
  const [resumed, restarted] = [await trigger(url), await trigger(url)];
  await project.post(`/v2/notify/${restarted}/approved`).expect(201);
  const { dlqId } = await reaches(restarted, 'RUN_FAILED');

  const { page, shows, press, fill, visit } = tab;
  const confirm = (name) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
  await visit(project, '/runs');
  await shows('main', 'Waits for the event approved', 'Gave up after 1 attempt');
  await fill('Find by id', resumed);
  await page.keyboard.press('Enter');
  await shows('.chips', resumed);
  await page.locator('tbody').getByRole('link', { name: resumed }).click();
  await shows('.timeline', MARKUP, 'Waits for the event approved');
  await press('Notify…');
  await fill('Data', 'Ada');
  await confirm('Notify');
  await shows('body', 'The run has got the event');
  await reaches(resumed, 'RUN_FAILED');
  await tab.refresh();
  expect(await shows('main', 'This run failed', 'Error: The bank is closed')).not.toContain('"stack"');
  isBroken = false;
  await press('Replay…');
  await confirm('Replay');
  await tab.showsOnceSent('.timeline', 'paid for Ada');

  await visit(project, `/runs/${dlqId}`);
  await press('Replay…');
  await page.getByLabel('Start', { exact: true }).selectOption('From the start');
  await confirm('Replay');
  await press('Cancel…');
  await confirm('Cancel run');
  await shows('h1', 'Cancelled');
});

test('a waiting run says what holds it back, and links to its flow-control key', async () => {
  const { project, serve, trigger, url } = await workflowProject();
  const twoSteps = serve(async (context) => {
    await context.run('first', () => 1);
    await context.sleep('nap', 3600);
  });
  await project.post('/v2/flowControl/held/pause').expect(200);
  const paused = await trigger(twoSteps, { flowControl: { key: 'held', parallelism: 1 } });
  await trigger(twoSteps, { flowControl: { key: 'slow', rate: 1, period: '1h' } });
  await trigger(url, { retries: 1, retryDelay: '3600000' });
  await trigger(twoSteps);
  await tab.visit(project, '/runs');
  const reasons = ['key is paused', 'key has used up its rate', 'An attempt failed, and the next is due in', 'Sleeps'];
  expect(await tab.showsOnceSent('tbody', ...reasons)).not.toContain('Waits for the endpoint');
  await link(paused).click();
  await link('Flow-control key held').click();
  await tab.shows('tbody', 'held', 'Paused');
  expect(await rows().count()).toBe(1);
});

test('a failed run shows its error first, whole values on request, and the deliveries of its steps', async () => {
  const { project, serve, trigger, reaches } = await workflowProject();
  const url = serve(
    async (context) => {
      await context.run('load', () => `${'x'.repeat(3000)} the end`);
      await context.run('pay', () => Promise.reject(new Error(`The bank is closed ${'!'.repeat(5000)} for today`)));
    },
    { failureFunction: () => Promise.reject(new Error('The pager is off')) },
  );
  const { dlqId } = await reaches(await trigger(url, { retries: 1, retryDelay: '0' }), 'RUN_FAILED');
  await tab.visit(project, `/runs/${dlqId}`);
  await tab.showsOnceSent('.notice >> nth=1', 'failure function failed', 'The pager is off');
  expect(await tab.shows('.notice >> nth=0', 'in the step pay')).toMatch(/^The bank is closed/);
  expect(await tab.shows('.timeline')).not.toMatch(/"message"|the end|for today/);
  const more = tab.page.getByRole('button', { name: 'Show all' });
  while ((await more.count()) > 0) await more.first().click();
  await tab.shows('.timeline', 'the end', 'for today', 'The pager is off');

  for (const [step, status] of Object.entries({ load: 'Succeeded', pay: 'Failed' })) {
    await tab.visit(project, `/runs/${dlqId}`);
    await tab.page.locator('.step > header', { hasText: step }).getByRole('link', { name: 'Delivery' }).click();
    await tab.page.waitForURL('**/deliveries/*');
    await tab.shows('h1', status);
  }
});

test('a replayed run is marked and linked both ways, and deleting a dead letter says what is lost', async () => {
  const { project, url, trigger, reaches } = await workflowProject();
  const name = await trigger(url);
  const { dlqId } = await reaches(name, 'RUN_FAILED');
  await tab.visit(project, '/runs');
  await link('Dead letters').click();
  await tab.press('Delete…');
  await tab.shows('dialog', 'can never be replayed or resumed');
  await tab.press('Close');
  await submit('Replay…', {}, 'Replay', 'Replayed as wfr_');
  await tab.shows('.facts', 'Replay of', 'from the failed step');
  const replay = tab.page.url();
  await link(dlqId).click();
  expect(await tab.shows('main', 'It has been replayed from the failed step')).not.toContain('Replay…');
  await tab.page.locator('.notice.info a').click();
  await tab.page.waitForURL(replay);
  await tab.visit(project, `/runs?name=${name}`);
  await tab.shows('tbody', 'Replayed');
  await tab.visit(project, `/runs?name=${name}&status=dead_letters`);
  await tab.shows('main', 'Nothing matches');
});
