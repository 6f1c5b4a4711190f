import { endpointProject } from '../support/endpoints.ts';
import { until } from '../support/until.ts';
import { button, dataOf, elsewhere, fillAll, newSchedule, submit, system, tab } from './shared.ts';

const field = (label) => tab.page.getByRole('dialog').getByLabel(label, { exact: true });

async function editSchedule(request) {
  const project = await system.project();
  const { id } = await newSchedule(project, 'edited', { request: { url: elsewhere.url, ...request } });
  await tab.visit(project, `/schedules/${id}`);
  await tab.press('Edit…');
  return async () => (await dataOf(project.get(`/v1/schedules/${id}`))).request;
}

async function editEndpoint(more) {
  const project = await endpointProject(system);
  await tab.visit(project, `/endpoints/${(await project.endpoint({ url: elsewhere.url, ...more })).id}`);
  await tab.press('Edit…');
}

async function save() {
  await tab.press('Save');
  await tab.page.locator('dialog').waitFor({ state: 'detached' });
}

async function refuses(fields, problem) {
  await fillAll(fields);
  await tab.press('Save');
  return tab.shows('dialog [role=alert]', problem);
}

describe('a body', () => {
  test('keeps its text when its format changes, and is removed when it is saved empty', async () => {
    const stored = await editSchedule({ raw_body: '[1]' });
    await field('Format').selectOption('JSON');
    expect(await field('Body').inputValue()).toBe('[1]');
    await save();
    expect((await stored()).body).toEqual([1]);
    await tab.page.reload();
    await tab.press('Edit…');
    await fillAll({ Body: '' });
    await field('Format').selectOption('Text');
    await save();
    const { body, raw_body } = await stored();
    expect([body, raw_body]).toEqual([null, undefined]);
  });

  test('is not deleted by a change to GET', async () => {
    const stored = await editSchedule({ body: { n: 1 } });
    await field('Method').selectOption('GET');
    await refuses({}, 'Body: A GET request takes no body');
    await fillAll({ Body: '' });
    await save();
    expect(await stored()).toMatchObject({ method: 'GET' });
  });
});

test('a period without a rate is refused', async () => {
  await editEndpoint();
  await refuses({ 'Per period, in seconds': '60' }, 'Rate limit: Required with Per period');
});

test('text beside [REDACTED] is not saved as a secret', async () => {
  const auth = { type: 'oauth2', token_url: elsewhere.url, client_id: 'a', client_secret: 'b' };
  await editEndpoint({ auth, headers: { 'X-Key': 'c' } });
  await refuses({ 'Client secret': '[REDACTED]new' }, 'Client secret: Remove [REDACTED]');
  await refuses({ 'Client secret': 'new', 'Sent with every request': 'X-Key: [REDACTED]new' }, 'request: Remove');
  await fillAll({ 'Sent with every request': 'X-Key: [REDACTED]\nX-New: new' });
  await save();
});

test("errors are in the form's words", async () => {
  const auth = { type: 'oauth2', token_url: elsewhere.url, client_id: 'a', client_secret: 'b' };
  await editEndpoint({ auth, headers: { 'X-Key': 'c' } });
  await refuses({ 'Event types': 'good, b@d' }, 'Event types, "b@d": Must be a name');
  await refuses({ 'Event types': '', URL: ' ' }, 'URL: Required');
  await refuses({ URL: elsewhere.url, 'Client secret': '' }, 'Client secret: Required unless Mutual TLS has');
  const moved = await refuses({ URL: 'http://127.0.0.1:1/', 'Client secret': '[REDACTED]' }, 'or clear it');
  expect(moved).toContain('OAuth2: The URL has a new origin');
  expect(moved).not.toContain('null');
  await refuses({ URL: elsewhere.url, Backoff: '[1]' }, 'Backoff: Must be a JSON object');
});

test('a duration may be written as the tables print it', async () => {
  const stored = await editSchedule();
  await fillAll({ 'Expires after': '1 h 10 min' });
  await save();
  expect(await stored()).toMatchObject({ expires_after: '1h10m' });
});

test("the preview is in the schedule's zone, under any of its names", async () => {
  await tab.visit(await system.project(), '/schedules');
  await tab.press('New schedule…');
  for (const [hour, zone] of ['Asia/Kolkata', 'Europe/Kyiv', 'US/Pacific'].entries()) {
    await fillAll({ 'Time zone': zone, 'Cron expression': `7 ${hour} * * *` });
    await tab.shows('[aria-label=Preview]', `0${hour}:07:00`);
  }
});

test('a relative time moves on while the data stays the same', async () => {
  const project = await system.project();
  await newSchedule(project, 'still');
  await tab.visit(project, '/schedules');
  await tab.shows('tbody', 'in 1 h');
  await tab.page.evaluate(() => {
    const now = Date.now;
    Date.now = () => now() + 1_800_000;
  });
  await tab.refresh();
  await tab.shows('tbody', 'in 30 min');
});

test('the focus returns to the button that opened a dialog, or stays near it if it has gone', async () => {
  const project = await endpointProject(system);
  const hasFocus = (locator) => until(() => locator.evaluate((each) => each.contains(document.activeElement)));
  await project.put('/v1/event-types/invoice.paid', {}).expect(200);
  await tab.visit(project, '/settings');
  await submit('Portal link…', { Tenant: 'acme' }, 'Create', 'The portal of acme');
  await tab.press('Close');
  await hasFocus(button('Portal link…'));
  await submit('Delete…', {}, 'Delete', 'No event type is described');
  await hasFocus(tab.page.getByRole('region', { name: 'Event types' }));
});

test('every button on a phone is 44 pixels high', async () => {
  const size = tab.page.viewportSize();
  await tab.page.setViewportSize({ width: 390, height: 800 });
  await tab.visit(await system.project(), '/settings');
  await tab.press('Describe a type…');
  const heights = await tab.page.locator('button:visible').evaluateAll((all) => all.map((each) => each.offsetHeight));
  await tab.page.setViewportSize(size);
  expect(Math.min(...heights)).toBe(44);
});
