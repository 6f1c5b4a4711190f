import { launchBrowser } from '../../bench/browser.ts';
import { openConsole } from '../support/browser.ts';
import { useWorkflows } from '../support/workflow.ts';

/** One system, one browser and one logged-in tab serve all tests. `elsewhere` is a receiver that the tab may visit. */
export let system, browser, tab, elsewhere;

// The browser starts while the system does, and closes before it.
let launching;
beforeAll(() => void (launching = launchBrowser()));
afterAll(() => browser.close());

export const workflowProject = useWorkflows();

beforeAll(async () => {
  [{ system }, browser] = await Promise.all([workflowProject(), launching]);
  elsewhere = await system.receiver();
  tab = await openConsole(browser, system, elsewhere.url);
});
afterEach(() => expect(tab.troubles.splice(0)).toEqual([]));

export const HOURLY = { type: 'interval', every_seconds: 3600 };

export const rows = () => tab.page.locator('main tbody tr');
export const button = (name) => tab.page.getByRole('button', { name, exact: true });
export const link = (name) => tab.page.getByRole('link', { name });
export const fillIn = (label, value) => tab.page.getByRole('dialog').getByLabel(label, { exact: true }).fill(value);
export const dataOf = async (pending) => (await pending).body.data;

export const intercept = (pattern) => new Promise((resolve) => tab.page.route(pattern, resolve, { times: 1 }));

/** Fills in the open dialog, whose further options may be folded. */
export async function fillAll(fields) {
  for (const [label, value] of Object.entries(fields)) {
    const control = tab.page.getByRole('dialog').getByLabel(label, { exact: true });
    await control.evaluate((each) => each.closest('details')?.setAttribute('open', ''));
    await control.fill(value);
  }
}

/** Opens a dialog, fills it in, confirms it and waits for a text. */
export async function submit(opener, fields, confirm, result) {
  await tab.press(opener);
  await fillAll(fields);
  await tab.press(confirm);
  await tab.shows('body', result);
}

/** Confirms a dialog, loses the response, and confirms it again. */
export async function confirmTwice(pattern, confirm) {
  const first = intercept(pattern);
  await tab.press(confirm);
  await (await first).fetch();
  await (await first).abort();
  await tab.shows('dialog', 'may or may not have been done');
  await tab.press(confirm);
}

export const newSchedule = (project, name, more = {}) =>
  dataOf(project.post('/v1/schedules', { name, timing: HOURLY, request: { url: elsewhere.url }, ...more }).expect(201));

export const sendMany = (project, count, request) =>
  project.post('/v1/requests/batch', { requests: Array.from({ length: count }, () => request) }).expect(201);

export async function filterBy(label, value) {
  await tab.page.getByLabel('Filter by').selectOption(label);
  await tab.fill('Filter value', value);
  await tab.press('Filter');
}
