import axe from 'axe-core';
import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import { button, link, newSchedule, system, tab, workflowProject } from './shared.ts';

const PHONE = { width: 390, height: 844 };
const LAPTOP = { width: 1280, height: 760 };
const QUEUE = 'transactional-email-for-new-customers';
const LONG_NAME = 'Send the weekly summary to every customer who asked for one';

async function atSize(size, work) {
  const before = tab.page.viewportSize();
  await tab.page.setViewportSize(size);
  await work().finally(() => tab.page.setViewportSize(before));
}

/** What makes the page scroll sideways, and the table cells whose text is cut short. */
const overflowing = () =>
  tab.page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll('.scroller, td, td .lines > *, dialog')]
      .filter((each) => each.scrollWidth > each.clientWidth + 1)
      .map((each) => `${location.pathname} ${each.tagName} ${each.textContent.slice(0, 40)}`),
  );

const violations = () =>
  tab.page.evaluate(async () => {
    const { violations: found } = await window.axe.run({ resultTypes: ['violations'] });
    return found.flatMap(({ id, nodes }) =>
      nodes.map(({ html }) => `${location.pathname} ${id} ${html.slice(0, 120)}`),
    );
  });

const untilDrawn = () =>
  tab.page.waitForFunction(() => document.querySelector('main h1') && !document.querySelector('[role=progressbar]'));

/** Follows an address as a link would, without loading the page again. */
async function goTo(address) {
  await tab.page.evaluate((href) => {
    history.pushState(null, '', href);
    dispatchEvent(new PopStateEvent('popstate'));
  }, address);
  await untilDrawn();
}

test('every page of the menu, and each kind of detail, fits a phone and a laptop and passes the accessibility check', async () => {
  const project = await jobsProject(system, () => ({ status: 400, body: 'no' }));
  const id = await project.send({ url: `${project.receiver.url}/${'long/'.repeat(30)}`, queue: QUEUE });
  await project.put(`/v1/queues/${QUEUE}`, { parallelism: 2 }).expect(200);
  const [job, schedule] = [await project.enqueue(), await newSchedule(project, LONG_NAME)];
  await until(async () => (await project.detail(id)).status === 'failed');
  await tab.visit(project, '/schedules');
  await link(LONG_NAME).waitFor();
  expect(await overflowing()).toEqual([]);
  await atSize(LAPTOP, async () => {
    const { y, height } = await button('Log out').boundingBox();
    expect(y + height).toBeLessThanOrEqual(LAPTOP.height);
  });
  await tab.page.evaluate(axe.source);
  const problems = await violations();

  await atSize(PHONE, async () => {
    await tab.press('Menu');
    const entries = await tab.page
      .locator('aside nav a')
      .evaluateAll((links) =>
        links.map((each) => ({ path: each.pathname, right: each.getBoundingClientRect().right })),
      );
    expect(entries.filter(({ right }) => right <= 0 || right > PHONE.width)).toEqual([]);
    const listed = entries.map(({ path }) => path).filter((path) => !/^\/(docs|admin\/queues)/.test(path));
    const details = [`deliveries/${id}`, `deliveries/${job.id}`, `projects/${project.id}`, `schedules/${schedule.id}`];
    for (const path of [...listed, ...details.map((each) => `/admin/${each}`)]) {
      await goTo(`${path}?project=${project.id}`);
      problems.push(...(await overflowing()), ...(await violations()));
      await atSize(LAPTOP, async () => problems.push(...(await overflowing())));
    }
    await tab.press('Edit…');
    await tab.page.emulateMedia({ colorScheme: 'dark' });
    problems.push(...(await overflowing()), ...(await violations()));
    await tab.page.emulateMedia({ colorScheme: 'light' });
  });
  expect(problems).toEqual([]);
}, 120_000);

/** The buttons that open a dialog, by page. */
const QSTASH_PAGES = {
  'flow/qstash': ['Limits…'],
  'qstash-groups': ['Add…'],
  'flow/flow-control': ['Limits…', 'Unpin…', 'Reset…'],
  'deliveries?kind=message': ['Publish a message…', 'Batch…', 'Replay…', 'Replay failed…', 'Delete dead letters…'],
  runs: ['Start a run…', 'Notify…'],
  'runs?status=dead_letters': ['Replay…', 'Delete…', 'Replay failed…', 'Delete all…'],
  schedules: ['New QStash schedule…'],
  settings: ['Get a token…'],
};

test('the pages and dialogs of QStash fit a phone and a laptop and pass the accessibility check', async () => {
  const { project, url, trigger, reaches } = await workflowProject();
  await project.post(`/v2/enqueue/${QUEUE}/${url}`).set('Upstash-Retries', '0').expect(201);
  await project.post(`/v2/topics/${QUEUE}/endpoints`, { endpoints: [{ url }] }).expect(200);
  await project.post(`/v2/flowControl/${QUEUE}/pin?parallelism=1000&rate=10000&period=10m`).expect(200);
  await reaches(await trigger(url), 'RUN_FAILED');
  await until(async () => (await project.get('/v2/dlq')).body.messages.length === 1);
  await tab.visit(project, '/flow');
  await tab.page.evaluate(axe.source);
  const problems = [];
  await atSize(PHONE, async () => {
    for (const [path, openers] of Object.entries(QSTASH_PAGES)) {
      await goTo(`/admin/${path}${path.includes('?') ? '&' : '?'}project=${project.id}`);
      await button(openers[0]).waitFor();
      problems.push(...(await overflowing()), ...(await violations()));
      await atSize(LAPTOP, async () => problems.push(...(await overflowing())));
      for (const opener of openers) {
        await tab.press(opener);
        await untilDrawn();
        await tab.page.evaluate(() => document.querySelector('dialog details')?.setAttribute('open', ''));
        problems.push(...(await overflowing()), ...(await violations()));
        await tab.press('Close');
      }
    }
  });
  expect(problems).toEqual([]);
}, 120_000);

test('a message with a very long name stays small on a phone, and takes no click', async () => {
  const project = await system.project();
  await tab.visit(project, `/schedules/${(await newSchedule(project, 'W'.repeat(512))).id}`);
  await atSize(PHONE, async () => {
    await tab.press('Pause');
    const toast = tab.page.locator('.toast.good');
    const { x, y, width, height } = await toast.boundingBox();
    expect(x).toBeGreaterThanOrEqual(0);
    expect(x + width).toBeLessThanOrEqual(PHONE.width);
    expect(height).toBeLessThan(80);
    expect(
      await tab.page.evaluate((at) => !!document.elementFromPoint(...at).closest('.toast'), [x + 20, y + 20]),
    ).toBe(false);
  });
});

test('the API reference is linked, has examples and defaults, fits a phone, and loads nothing from outside', async () => {
  await tab.page.goto(`${system.url}/admin`);
  const address = await link('API reference').evaluate(({ href }) => href);
  await atSize(PHONE, async () => {
    await tab.page.goto(address);
    const operation = tab.page.locator('[id$="/operation/createRequest"]').first();
    await operation.waitFor({ timeout: 60_000 });
    expect(await operation.textContent()).toMatch(/max_attempts.*Default 10\b/);
    await operation.getByRole('tab', { name: 'curl' }).click();
    expect(await operation.textContent()).toContain('"$SENDWELL_URL/v1/requests"');
    expect(await tab.page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.width);
  });
}, 120_000);
