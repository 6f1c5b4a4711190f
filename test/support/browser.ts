import { launchBrowser } from '../../bench/browser.ts';
import { startSystem } from './system.ts';
import { until } from './until.ts';

/**
 * A tab with no cookies. `troubles` gathers its script errors, its breaches of the content policy, and its requests to
 * any origin but these, which are stopped.
 */
export async function openTab(browser, ...origins) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  page.setDefaultTimeout(15_000);
  const troubles = [];
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && troubles.push(message.text()));
  await page.route(
    (url) => !origins.includes(url.origin),
    (route) => (troubles.push(route.request().url()), route.abort()),
  );
  return {
    page,
    troubles,
    /** Waits until the element shows all these texts, and gives all of its text. */
    shows: (selector, ...texts) =>
      until(async () => {
        const shown = await page.locator(selector).innerText();
        for (const text of texts) if (!shown.includes(text)) throw new Error(`No "${text}" in: ${shown}`);
        return shown;
      }),
    fill: (label, value) => page.getByLabel(label).fill(value),
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
  };
}

/** A tab that has followed the login link. `visit` opens a page of the console in a project. */
async function openConsole(browser, system, ...origins) {
  const tab = await openTab(browser, system.url, ...origins);
  await tab.page.goto(`${system.url}/admin/login#token=${encodeURIComponent(system.admin.token)}`);
  await tab.page.waitForURL(`${system.url}/admin`);
  const visit = (project, path) =>
    tab.page.goto(`${system.url}/admin${path}${path.includes('?') ? '&' : '?'}project=${project.id}`);
  return { ...tab, visit };
}

export const MARKUP = `<img src=x onerror="document.title='ran'"><b id=injected>bold</b>`;

/** Gives `onReady` one system and one logged-in tab for a test file. `elsewhere` is a receiver that the tab may visit. */
export function useConsole(onReady) {
  let system, browser, tab;
  beforeAll(async () => {
    [system, browser] = await Promise.all([startSystem(), launchBrowser()]);
    const elsewhere = await system.receiver();
    tab = await openConsole(browser, system, elsewhere.url);
    onReady({ system, browser, tab, elsewhere });
  });
  afterEach(() => expect(tab.troubles.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser.close(), system.close()]));
}
