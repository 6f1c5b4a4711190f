import { useConsole } from '../support/browser.ts';

export let system, browser, tab, elsewhere;
useConsole((ready) => ({ system, browser, tab, elsewhere } = ready));

export const HOURLY = { type: 'interval', every_seconds: 3600 };

export const rows = () => tab.page.locator('main tbody tr');
export const button = (name) => tab.page.getByRole('button', { name, exact: true });
export const link = (name) => tab.page.getByRole('link', { name });
export const dataOf = async (pending) => (await pending).body.data;

export const newSchedule = (project, name, more = {}) =>
  dataOf(project.post('/v1/schedules', { name, timing: HOURLY, request: { url: elsewhere.url }, ...more }).expect(201));

export const sendMany = (project, count, request) =>
  project.post('/v1/requests/batch', { requests: Array.from({ length: count }, () => request) }).expect(201);

export async function filterBy(label, value) {
  await tab.page.getByLabel('Filter by').selectOption(label);
  await tab.fill('Filter value', value);
  await tab.press('Filter');
}

/** Makes the page read its data again now, as it does when its tab comes back into view. */
export const refresh = () => tab.page.evaluate(() => dispatchEvent(new Event('visibilitychange')));
