import { MARKUP, openTab } from '../support/browser.ts';
import { dataOf, endpointProject } from '../support/endpoints.ts';
import { until } from '../support/until.ts';
import { browser, fillIn as fill, link, system, tab } from './shared.ts';

test('an operator adds an endpoint, changes one limit without losing its headers, and follows a test to its event', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  const { page, press, shows, visit } = tab;
  await visit(project, '/endpoints');
  await press('Add an endpoint…');
  await fill('URL', receiver.url);
  await fill('Name', MARKUP);
  await page.locator('summary', { hasText: 'Headers' }).click();
  await fill('Sent with every request', 'X-Key: secret');
  await press('Add');
  await shows('dialog', 'The endpoint is ready');
  await press('Close');
  await shows('main', MARKUP, 'X-Key');
  await press('Edit…');
  await page.getByText('Limits and retries').click();
  await fill('Rate limit', '5');
  await fill('Backoff', '{"initial_ms": 2000}');
  await page.getByText('More options').click();
  await fill('Metadata', '{"plan": "gold"}');
  await press('Save');
  await shows('main', '5 per 1 s', '"plan": "gold"');
  expect((await project.read('/endpoints')).items).toMatchObject([{ backoff: { initial_ms: 2000 } }]);
  const secret = `whsec_${Buffer.alloc(24, 'chosen').toString('base64')}`;
  await press('Secret…');
  await press('Replace the secret…');
  await fill('New secret', secret);
  await press('Replace');
  expect(await page.getByRole('textbox', { name: 'Signing secret' }).inputValue()).toBe(secret);
  await press('Close');
  await press('Send a test…');
  await fill('Event type', 'invoice.paid');
  await press('Send');
  await tab.showsOnceSent('main', 'Succeeded');
  expect(receiver.arrivals).toMatchObject([
    { headers: { 'x-key': 'secret' }, text: expect.stringContaining('invoice.paid') },
  ]);
  await page.getByRole('link', { name: /^evt_/ }).click();
  await press('Show payload');
  await shows('main', '"test": true');
});

test("a tenant reads a payload and resends the failures, on a phone and in the operator's frame", async () => {
  let status = 404;
  const [project, receiver] = [await endpointProject(system), await system.receiver(() => status)];
  await project.endpoint({ url: receiver.url, tenant: 'acme', event_types: ['*'], max_attempts: 1 });
  for (const data of [1, MARKUP]) await project.publish({ tenant: 'acme', data });
  await project.listed('status=failed', 2);
  status = 200;
  const { url } = await dataOf(project.post('/v1/tenants/acme/portal'));
  const body = `<iframe src="${url}" style="position:fixed;inset:0;width:100%;height:100%;border:0"></iframe>`;
  const host = await system.receiver(() => ({ status: 200, headers: { 'Content-Type': 'text/html' }, body }));
  await project.put('/v1/portal', { frame_origins: [host.url] }).expect(200);

  const { page, troubles } = await openTab(browser, system.url, host.url);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.goto(host.url);
  const frame = page.frameLocator('iframe');
  await frame.getByRole('link', { name: 'Deliveries' }).click();
  await frame.getByRole('link', { name: 'thing.done' }).first().click();
  await frame.getByText('<b id=injected>').waitFor();
  expect(await frame.locator('html').evaluate((html) => html.scrollWidth)).toBeLessThanOrEqual(390);
  await frame.getByRole('link', { name: '← Deliveries' }).click();
  await frame.getByText('has missed 2 events').waitFor();
  await frame.getByRole('button', { name: 'Send them now' }).click();
  await project.listed('status=succeeded', 2);

  await page.goto(url.slice(0, -4));
  await page.getByText('This link has expired').waitFor();
  expect(troubles).toEqual([]);
  await page.close();
});

async function portalWithEvents(more = {}) {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  await project.put('/v1/event-types/invoice.paid', { description: 'Paid in full' }).expect(200);
  const endpoint = await project.endpoint({
    url: receiver.url,
    tenant: 'acme',
    name: 'Ours',
    event_types: ['*'],
    ...more,
  });
  for (const id of ['in_41', 'in_42']) await project.publish({ tenant: 'acme', data: { id } });
  await project.listed('status=succeeded', 2);
  const { url } = await dataOf(project.post('/v1/tenants/acme/portal'));
  return { project, endpoint, url, ...(await openTab(await browser.newContext(), system.url)) };
}

test('a link works as mail programs mangle it, in a new tab too, and says so once it has been ended', async () => {
  const { project, url, page, troubles } = await portalWithEvents();
  const [address, token] = url.split('#');
  for (const mangled of [
    `${address}%23${token}`,
    `${address}?utm_source=mail#${token}`,
    `${url}?utm_source=mail`,
    `${url.slice(0, -20)}%0D%0A${url.slice(-20)}`,
  ]) {
    await page.goto('about:blank');
    await page.goto(mangled);
    await page.getByRole('link', { name: 'Ours' }).waitFor();
    expect(page.url()).not.toContain('token');
    await page.evaluate(() => sessionStorage.clear());
  }
  const second = await page.context().newPage();
  await second.goto(await page.getByRole('link', { name: 'Ours' }).evaluate((link) => link.href));
  await second.getByRole('heading', { name: 'Ours' }).waitFor();
  expect(troubles).toEqual([]);

  await tab.visit(project, '/endpoints?tenant=acme');
  await tab.press('End all links');
  await tab.shows('body', 'Ended 1 link');
  await page.getByRole('link', { name: 'Events' }).click();
  await page.getByText('This link has expired').waitFor();
  await Promise.all([page.close(), second.close()]);
});

test('a tenant searches their events and picks event types, and the operator then erases them', async () => {
  const { project, endpoint, url, page, troubles } = await portalWithEvents({ event_types: ['thing.done'] });
  await page.goto(url);
  await page.getByRole('link', { name: 'Events' }).click();
  await page.getByLabel('Filter value').fill('IN_42');
  await page.keyboard.press('Enter');
  await page.locator('tbody tr', { hasText: 'in_41' }).waitFor({ state: 'detached' });
  expect(await page.locator('tbody tr').allInnerTexts()).toEqual([expect.stringContaining('in_42')]);

  await page.getByRole('link', { name: 'Endpoints' }).click();
  await page.getByRole('link', { name: 'Ours' }).click();
  await page.getByRole('button', { name: 'Edit…' }).click();
  await page.getByText('Not in the list: thing.done').waitFor();
  await page.getByLabel('Event types', { exact: true }).fill('');
  await page.getByText('this endpoint gets no events').waitFor();
  await page.getByRole('checkbox', { name: 'invoice.paid' }).check();
  await page.getByRole('button', { name: 'Save' }).click();
  await project.shows(endpoint, (shown) => shown.event_types.join() === 'invoice.paid');
  expect(troubles).toEqual([]);
  await page.close();

  await tab.visit(project, '/endpoints?tenant=acme');
  await until(async () => (await project.read('/stats?tenant=acme')).items.some(({ succeeded }) => succeeded > 0));
  await tab.showsOnceSent('main', '2 delivered, 0 failed');
  await tab.press('Erase…');
  await fill("Type the tenant's name", 'acme');
  await tab.press('Erase');
  await tab.shows('body', 'Erased the tenant, with 2 deliveries');
  expect((await project.read('/events')).items).toEqual([]);
});

test("a change of OAuth2 keeps the token call's secrets, and the portal explains the operator's pause", async () => {
  const [project, { url }] = [await endpointProject(system), await system.receiver()];
  const auth = { type: 'oauth2', token_url: url, client_id: 'a', client_secret: 'b', headers: { 'X-Gate': 'c' } };
  const endpoint = await project.endpoint({ url, tenant: 'acme', name: 'Ours', auth });
  await tab.visit(project, `/endpoints/${endpoint.id}`);
  await tab.press('Edit…');
  await fill('Further parameters, as JSON', '{"resource": "d"}');
  await tab.press('Save');
  await project.shows(endpoint, (shown) => shown.auth.params.resource && shown.auth.headers['X-Gate']);
  await tab.press('Pause');
  await tab.shows('main', 'The operator');

  const { page } = await openTab(browser, system.url);
  await page.goto((await dataOf(project.post('/v1/tenants/acme/portal'))).url);
  await page.getByRole('link', { name: 'Ours' }).click();
  await page.getByText('The sender of your events has paused this endpoint').waitFor();
  expect(await page.getByRole('button', { name: /Resume|Delete/ }).count()).toBe(0);
  await page.close();
});

test('an event is published, its type is described, and the sites that may frame the portal are set', async () => {
  const project = await endpointProject(system);
  const receiver = await system.receiver();
  await project.endpoint({ url: receiver.url, event_types: ['invoice.*'] });
  await tab.visit(project, '/events');
  await tab.press('Publish an event…');
  await fill('Type', 'invoice.paid');
  await fill('Data', '{"n": 12345678901234567890}');
  await tab.press('Publish');
  await tab.shows('[role=status]', 'Published to 1 endpoint');
  await receiver.received(1);
  expect(receiver.arrivals[0].text).toContain('"data":{"n":12345678901234567890}');

  await link('Settings').click();
  await tab.press('Describe a type…');
  await fill('Name', 'invoice.paid');
  await fill('Description', 'First');
  await tab.press('Save');
  await tab.press('Edit…');
  await project.put('/v1/event-types/invoice.paid', { description: 'First', example: { n: 1 } }).expect(200);
  await fill('Description', 'Second');
  await tab.press('Save');
  await tab.shows('main', 'Second');
  expect(await project.read('/event-types/invoice.paid')).toMatchObject({ example: { n: 1 } });
  await tab.press('Delete…');
  await tab.press('Delete');
  await tab.shows('main', 'No event type is described');

  await tab.press('Allow sites…');
  await fill('Origins', 'https://a.example\nhttps://b.example');
  await tab.press('Save');
  await tab.shows('main', 'in a frame by https://a.example, https://b.example');
  await tab.press('Portal link…');
  await fill('Tenant', 'newcomer');
  await tab.press('Create');
  expect(await tab.page.getByRole('textbox', { name: 'Portal link' }).inputValue()).toContain(`/portal/${project.id}`);
});
