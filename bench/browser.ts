import { chromium } from 'playwright-core';
import type { Cluster } from './harness.ts';
import { findOnPath } from './programs.ts';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** Starts the Chromium on the PATH. It reaches only 127.0.0.1, and makes no traffic of its own accord. */
export function launchBrowser() {
  const executablePath = findOnPath('chromium');
  if (!executablePath) throw new Error('chromium is not on the PATH');
  return chromium.launch({ executablePath, args: QUIET });
}

const UNTIL_DRAWN = `new Promise(function look(done) {
  const isDrawn = document.querySelector('main h1') && !document.querySelector('[role=progressbar]');
  requestAnimationFrame(() => (isDrawn ? done() : look(done)));
})`;

/** Logs in. `load` opens a page afresh, and waits until all its data is drawn. */
export async function withConsole(
  { url, env }: Cluster,
  projectId: string,
  use: (load: (path: string) => Promise<void>) => Promise<void>,
): Promise<void> {
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    const refused: string[] = [];
    await page.goto(`${url}/admin/login#token=${env.SENDWELL_ADMIN_TOKEN}`);
    await page.waitForURL(`${url}/admin`);
    page.on('response', (response) => void (response.status() >= 400 && refused.push(response.url())));
    await use(async (path) => {
      const address = new URL(`${url}/admin${path}`);
      address.searchParams.set('project', projectId);
      await page.goto(address.href, { waitUntil: 'commit' });
      await page.evaluate(UNTIL_DRAWN);
      if (refused.length > 0) throw new Error(`Could not read ${refused.join(', ')}`);
    });
  } finally {
    await browser.close();
  }
}
