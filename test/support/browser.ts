import { until } from './until.ts';

/**
 * A tab with no cookies. `troubles` gathers its script errors, its breaches of the content policy, and its requests to
 * any origin but these.
 */
export async function openTab(browser, ...origins) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  page.setDefaultTimeout(15_000);
  // tsx wraps each named function in this helper, also in code that a test sends to the page.
  await page.addInitScript('globalThis.__name = (named) => named');
  const troubles = [];
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && troubles.push(message.text()));
  // `page.route` would turn the browser's cache off, and make every request wait for this process.
  page.on('request', (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol.startsWith('http') && !origins.includes(origin)) troubles.push(request.url());
  });

  async function textWith(selector, texts) {
    const shown = await page.locator(selector).innerText();
    for (const text of texts) if (!shown.includes(text)) throw new Error(`No "${text}" in: ${shown}`);
    return shown;
  }

  /** Makes the page read its data again now, as it does when its tab comes back into view. */
  const refresh = () => page.evaluate(() => dispatchEvent(new Event('visibilitychange')));

  return {
    page,
    troubles,
    refresh,
    /** Waits until the element shows all these texts, and gives all of its text. */
    shows: (selector, ...texts) => until(() => textWith(selector, texts)),
    /** The same for the result of a delivery, which the page would otherwise show only at its next poll. */
    showsOnceSent: (selector, ...texts) => until(() => refresh().then(() => textWith(selector, texts))),
    fill: (label, value) => page.getByLabel(label).fill(value),
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
  };
}

/** A tab that has followed the login link. `visit` opens a page of the console in a project. */
export async function openConsole(browser, system, ...origins) {
  const tab = await openTab(browser, system.url, ...origins);
  await tab.page.goto(`${system.url}/admin/login#token=${encodeURIComponent(system.admin.token)}`);
  await tab.page.waitForURL(`${system.url}/admin`);
  const visit = (project, path) =>
    tab.page.goto(`${system.url}/admin${path}${path.includes('?') ? '&' : '?'}project=${project.id}`);
  return { ...tab, visit };
}

export const MARKUP = `<img src=x onerror="document.title='ran'"><b id=injected>bold</b>`;
