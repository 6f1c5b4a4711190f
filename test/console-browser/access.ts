import { rootJob, testCatalogue } from '../support/jobs.ts';
import { MARKUP, openTab } from '../support/browser.ts';
import { browser, system, tab } from './shared.ts';

async function logInWith(key) {
  const guest = await openTab(browser, system.url);
  await guest.page.goto(`${system.url}/admin`);
  await guest.fill('API key', key.token);
  await guest.press('Log in');
  await guest.page.waitForURL('**/admin/overview?project=*');
  return { ...guest, open: (path) => guest.page.goto(`${system.url}/admin${path}`) };
}

test('a key with read and payloads sees a payload and can change nothing', async () => {
  const project = await system.project();
  const { url } = await system.receiver(() => 400);
  const raw_body = `{"note":${JSON.stringify(MARKUP)},"n":12345678901234567890}`;
  const failed = await project.send({ url, raw_body, headers: { Authorization: 'Bearer hidden' } });
  const waiting = await project.send({ url, delay: '1h', queue: 'mail' });
  await project.put('/v1/operations', testCatalogue(url)).expect(200);
  const { job } = (await project.post('/v1/jobs', rootJob({ delay_ms: 3_600_000 })).expect(201)).body.data;
  const timing = { type: 'interval', every_seconds: 3600 };
  const schedule = (await project.post('/v1/schedules', { name: 'digest', timing, request: { url } })).body.data;
  await project.reaches(failed, 'failed');
  const key = await system.key(project, ['read', 'payloads'], 'support');
  const guest = await logInWith(key);
  expect(await guest.shows('aside', 'support: read, payloads')).not.toMatch(/^\s*Overview|Projects|Bull Board/m);

  await guest.fill('Find by id', failed);
  await guest.page.keyboard.press('Enter');
  await guest.press('Show payload');
  expect(await guest.shows('main', '"n": 12345678901234567890', '<b id=injected>')).not.toContain('Bearer hidden');
  await guest.page.getByLabel('Indent').uncheck();
  await guest.shows('[aria-label=Body]', raw_body);

  const pages = {
    '/deliveries': url,
    [`/deliveries/${failed}`]: failed,
    [`/deliveries/${waiting}`]: waiting,
    '/schedules': 'digest',
    [`/schedules/${schedule.id}`]: 'in 5 h',
    [`/deliveries/${job.id}`]: 'Chain of 1 job',
    '/flow': 'mail',
    '/alerts': 'Alerts are off',
    '/audit': 'Read request payload',
    '/projects': 'There is no such page',
  };
  const offered = new Set();
  for (const [path, text] of Object.entries(pages)) {
    await guest.open(path);
    await guest.shows('main', text);
    for (const label of await guest.page.locator('main button').allInnerTexts()) offered.add(label);
  }
  expect([...offered].sort()).toEqual(['Filter', 'Show payload']);
  const cancel = `/admin/api/projects/${project.id}/requests/${waiting}/cancel`;
  expect(await guest.page.evaluate(async (path) => (await fetch(path, { method: 'POST' })).status, cancel)).toBe(403);

  await system.admin.delete(`/v1/admin/projects/${project.id}/keys/${key.keyId}`).expect(200);
  await guest.page.getByRole('link', { name: 'Deliveries' }).click();
  await guest.shows('body', 'Admin token or API key');
  expect(guest.troubles).toEqual([]);
  await guest.page.close();
});

test('a key made with read and manage replays, but sees no payload and chooses no URL', async () => {
  const project = await system.project();
  const id = await project.send({ url: (await system.receiver(({ index }) => (index ? 200 : 400))).url });
  await project.reaches(id, 'failed');
  await tab.visit(project, `/projects/${project.id}`);
  await tab.press('New key…');
  await tab.page.getByRole('checkbox', { name: /^send/ }).uncheck();
  await tab.press('Create');
  const guest = await logInWith({ token: await tab.page.getByRole('textbox', { name: 'API key' }).inputValue() });
  await guest.shows('aside', 'Unnamed key: read, manage');

  await guest.open(`/deliveries/${id}`);
  await guest.press('Replay…');
  expect(await guest.shows('dialog', 'Sends the same body')).not.toContain('URL');
  await guest.press('Replay');
  await guest.showsOnceSent('main', 'Replay of', 'Succeeded');
  await guest.page.goBack();
  expect(await guest.shows('main', 'Replays', 'Succeeded')).not.toContain('Payload');
  await guest.open('/deliveries');
  await guest.press('Replay failed…');
  await guest.shows('dialog', 'It will skip 1 delivery that had been replayed before');
  expect(guest.troubles).toEqual([]);
  await guest.page.close();
});
