import { MARKUP } from '../support/browser.ts';
import { tab, workflowProject } from './shared.ts';

test("a run's page shows what it waits for, and notifies, resumes, restarts and cancels it", async () => {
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
  await press('Resume…');
  await confirm('Resume');
  await tab.showsOnceSent('.timeline', 'paid for Ada');

  await visit(project, `/runs/${dlqId}`);
  await press('Restart…');
  await confirm('Restart');
  await press('Cancel…');
  await confirm('Cancel run');
  await shows('h1', 'Cancelled');
});
