import { openTab } from '../support/browser.ts';
import { jobsProject } from '../support/jobs.ts';
import { until } from '../support/until.ts';
import {
  browser,
  button,
  dataOf,
  elsewhere,
  link,
  newSchedule,
  rows,
  sendMany,
  submit,
  system,
  tab,
  workflowProject,
} from './shared.ts';

const LATE_RETRY = { backoff: { initial_ms: 3_600_000, max_ms: 3_600_000 } };
const NO_RETRY = { 'Upstash-Retries': 0 };

const exactLink = (name, within = tab.page) => within.getByRole('link', { name, exact: true });
const hasRows = (count) => until(async () => (await rows().count()) === count);
const listed = async (project, query) => (await dataOf(project.get(`/v1/deliveries?${query}`))).items;
const overviewOf = (project) => dataOf(system.admin.get(`/admin/api/projects/${project.id}/overview`).expect(200));

/** The attempts reach the overview two seconds after they were made. */
const untilCounted = (project, isCounted) =>
  until(async () => (await overviewOf(project)).destinations.some(isCounted));

/** Waits for the project's one failing delivery of a kind. */
const failing = (project, kind) => until(async () => (await listed(project, `kind=${kind}&failing=true`))[0]);

async function withReceiver(prepare) {
  const [project, receiver] = [await system.project(), await system.receiver(() => 400)];
  return { project, receiver, owner: await prepare(project, receiver.url) };
}

/** Each makes one delivery of its kind fail with a 400, and gives the id of what that belongs to. */
const FAILURES = {
  request: () =>
    withReceiver(async (project, url) => {
      const { id } = await newSchedule(project, 'digest', { request: { url } });
      await project.post(`/v1/schedules/${id}/trigger`);
      return id;
    }),
  async job() {
    const project = await jobsProject(system, () => 400);
    await project.enqueue();
    return { project, receiver: project.receiver };
  },
  callback: () => withReceiver((project, url) => project.send({ url: elsewhere.url, callback_url: url })),
  message: () =>
    withReceiver(async (project, url) => void (await project.post(`/v2/publish/${url}`).set(NO_RETRY).expect(201))),
  message_callback: () =>
    withReceiver(async (project, url) => {
      const published = project
        .post(`/v2/publish/${elsewhere.url}`)
        .set({ 'Upstash-Callback': url, 'Upstash-Callback-Retries': 0 });
      return (await published.expect(201)).body.messageId;
    }),
  alert: () =>
    withReceiver(async (project, url) => {
      await project.put('/v1/alerts', { url }).expect(200);
      await project.post('/v1/alerts/test');
    }),
};

describe('a failure is two clicks from the overview, with its reason and its owner, and can be sent again', () => {
  const failures = {};

  // All are made at once, so that they wait for the overview's counts together.
  beforeAll(async () => {
    await Promise.all(Object.entries(FAILURES).map(async ([kind, fail]) => (failures[kind] = await fail())));
  });

  /** Clicks the count of failures and then the row, and gives what both pages show. */
  async function openFailure(project) {
    await untilCounted(project, ({ failed }) => failed > 0);
    await tab.visit(project, '/overview');
    await tab.page.getByRole('region', { name: 'Failures' }).getByRole('link').first().click();
    await tab.shows('h1', 'Deliveries');
    const row = await tab.shows('main tbody', 'Failed', 'HTTP 400');
    await tab.page.locator('.row-link').last().click();
    return { row, page: await tab.shows('main', 'Timeline', 'HTTP 400') };
  }

  test.each(Object.keys(FAILURES))('%s', async (kind) => {
    const { project, receiver, owner } = failures[kind];
    const { id } = await failing(project, kind);
    const { row, page } = await openFailure(project);
    expect(page).toContain(id);
    if (owner) {
      expect(row).toMatch(/ of its (schedule|delivery)/);
      expect(await exactLink(owner).getAttribute('href')).toContain(`/${owner}?`);
    }
    receiver.respond = () => 200;
    await submit('Replay…', {}, 'Replay', 'Replayed');
    await tab.showsOnceSent('h1', 'Succeeded');
  });

  test('step', async () => {
    const { project, app, serve, trigger, reaches } = await workflowProject();
    app.intercept = () => 400;
    const { dlqId } = await reaches(await trigger(serve((context) => context.run('only', () => 1))), 'RUN_FAILED');
    const { row } = await openFailure(project);
    expect(row).toContain('Workflow step of its run');
    expect(await exactLink(dlqId).getAttribute('href')).toContain(`/runs/${dlqId}?`);
    app.intercept = (_arrival, answer) => answer();
    await submit('Replay its run…', {}, 'Replay', 'Replayed as wfr_');
    await tab.showsOnceSent('h1', 'Succeeded');
  });

  test('a QStash callback is linked from its message too', async () => {
    const { project, owner } = failures.message_callback;
    const callback = await failing(project, 'message_callback');
    await tab.visit(project, `/deliveries/${owner}`);
    await exactLink(callback.id).click();
    await tab.shows('main', 'Reports on');
  });
});

test('every count on both overviews leads to exactly the rows that it counts', async () => {
  const project = await system.project();
  await system.admin.patch(`/v1/admin/projects/${project.id}`, { name: 'Counted' }).expect(200);
  const { url } = await system.receiver(({ url: path }) => Number(path.slice(1)) || new Promise(() => {}));
  await project.post('/v1/queues/still/pause').expect(200);
  await sendMany(project, 1, { url: `${url}/hangs` });
  await sendMany(project, 2, { url: `${url}/200` });
  await sendMany(project, 3, { url: `${url}/400` });
  await sendMany(project, 4, { url: `${url}/500`, ...LATE_RETRY });
  await sendMany(project, 5, { url, queue: 'still' });
  await sendMany(project, 2, { url, delay: '1h' });
  await untilCounted(project, (each) => each.succeeded === 2 && each.failed === 3 && each.retrying === 4);

  await tab.visit(project, '/overview');
  await tab.shows('main', '1 in flight');
  const counts = tab.page.locator('a.count');
  const figures = (await counts.allInnerTexts()).map((text) => parseInt(text));
  expect(figures).toEqual([2, 3, 4, 5, 1, 6, 2, 4, 3]);
  for (const [index, figure] of figures.entries()) {
    await counts.nth(index).click();
    await tab.shows('h1', 'Deliveries');
    await hasRows(figure);
    await tab.page.goBack();
  }

  for (const [index, figure] of figures.slice(0, 6).entries()) {
    await exactLink('Overview').click();
    await tab.page.locator('button.count').nth(index).click();
    const part = tab.page.locator('dialog li', { hasText: 'Counted' });
    expect(await part.innerText()).toMatch(new RegExp(`Counted\\s+${figure}$`));
    await part.getByRole('link').click();
    await tab.shows('h1', 'Deliveries');
    await hasRows(figure);
  }
});

test("a key's login opens on its project's overview, which tells nothing of others", async () => {
  const [project, other] = [await system.project(), await system.project()];
  const [own, foreign] = [await system.receiver(() => 400), await system.receiver(() => 500)];
  await project.send({ url: own.url });
  await other.send({ url: foreign.url, ...LATE_RETRY });
  await untilCounted(project, ({ failed }) => failed === 1);
  await untilCounted(other, ({ retried }) => retried === 1);
  const guest = await openTab(browser, system.url);
  await guest.page.goto(`${system.url}/admin/login#token=${(await system.key(project, ['read'])).token}`);
  const shown = await guest.shows('main', '1 failed for good', '0 retrying', '0 scheduled', own.url);
  expect(shown).not.toMatch(/Deliverers|pid/);

  const read = (path) => guest.page.request.get(`${system.url}/admin/api${path}`);
  const text = await (await read(`/projects/${project.id}/overview`)).text();
  for (const secret of [other.id, foreign.url, 'deliverers', 'redis']) expect(text).not.toContain(secret);
  expect((await read(`/projects/${other.id}/overview`)).status()).toBe(404);
  expect((await read('/overview/projects?status=failed')).status()).toBe(403);
  expect(guest.troubles).toEqual([]);
  await guest.page.close();
});

test('the overview names an endpoint and its tenant, and leads to its page', async () => {
  const [project, { url }] = [await system.project(), await system.receiver(() => 400)];
  const { id } = await dataOf(project.post('/v1/endpoints', { name: 'Billing', tenant: 'acme', url }));
  await project.send({ endpoint: id });
  await untilCounted(project, ({ failed }) => failed === 1);
  await tab.visit(project, '/overview');
  expect(await tab.shows('tbody', 'Billing', 'acme')).not.toContain(id);
  await link('Billing').click();
  await tab.shows('h1', 'Billing');
});

test("an event's refused request is failing, says why and where, and is acted on from the event's page", async () => {
  const [project, receiver] = [await system.project(), await system.receiver(() => 500)];
  await project
    .post('/v1/endpoints', { name: 'Acme', url: receiver.url, event_types: ['*'], ...LATE_RETRY })
    .expect(201);
  const event = await dataOf(project.post('/v1/events', { type: 'invoice.paid', data: {} }));
  await failing(project, 'request');
  await tab.visit(project, `/events/${event.id}`);
  await tab.shows('tbody', 'Failing', 'HTTP 500', 'Request of invoice.paid to Acme', '1 attempt, the next in');
  await submit('Send now…', {}, 'Send now', 'It is due now');
  await tab.showsOnceSent('tbody', '2 attempts, the next in');
  await submit('Cancel unfinished…', {}, 'Cancel 1 delivery', 'Cancelled 1 delivery');
  receiver.respond = () => 200;
  await submit('Replay…', {}, 'Replay', 'Replayed');
  await tab.showsOnceSent('tbody', 'Succeeded');
});

test('the Failing view holds what failed and what waits for a retry, of any kind, and acts on each in bulk', async () => {
  const project = await jobsProject(system, ({ url }) => (url.endsWith('/work') ? 400 : 503));
  await project.enqueue();
  await project.send({ url: project.receiver.url, ...LATE_RETRY });
  const later = await project.send({ url: project.receiver.url, delay: '1h' });
  await until(async () => (await listed(project, 'failing=true')).length === 2);
  await tab.visit(project, '/deliveries');
  await hasRows(3);
  await exactLink('Failing').click();
  await hasRows(2);
  expect(await tab.shows('main', 'HTTP 503', 'HTTP 400')).not.toMatch(/\/v[12]/);
  await tab.page.getByLabel('Kind').selectOption('Jobs');
  await hasRows(1);
  await tab.page.getByLabel('Kind').selectOption('All kinds');
  project.receiver.respond = () => 200;
  await submit('Send retrying now…', {}, 'Send 1 delivery now', 'Made 1 delivery due now');
  await submit('Replay failed…', {}, 'Replay 1 delivery', 'Replayed 1 delivery');
  await until(async () => (await listed(project, 'status=succeeded')).length === 2);
  expect((await project.detail(later)).status).toBe('scheduled');
});

test('a bulk replay takes a host that is not in view, and forgets a token when the host changes', async () => {
  const project = await system.project();
  const [old, recent] = [await system.receiver(() => 401), await system.receiver(() => 401)];
  await project.reaches(await project.send({ url: old.url }), 'failed');
  await project.reaches(await project.send({ url: recent.url }), 'failed');
  await sendMany(project, 50, { url: recent.url, delay: '1h' });
  await until(async () => (await dataOf(project.get('/v1/destinations'))).items.length === 2);
  await tab.visit(project, '/deliveries');
  await tab.press('Replay failed…');
  const [host, headers] = ['Host', 'Replace headers'].map((name) => tab.page.getByLabel(name, { exact: true }));
  await tab.page.locator(`datalist [value="${new URL(old.url).host}"]`).waitFor({ state: 'attached' });
  await host.fill(new URL(recent.url).host);
  await headers.fill('Authorization: Bearer for-recent');
  await host.fill(new URL(old.url).host);
  await tab.shows('dialog dl', new URL(old.url).host);
  expect(await headers.inputValue()).toBe('');
  await tab.press('Replay 1 delivery');
  await old.received(2);
  expect(old.arrivals[1].headers.authorization).toBeUndefined();
  expect(recent.arrivals).toHaveLength(1);
});

test("an alert's page shows what it said, and leads to its cause", async () => {
  const project = await system.project();
  await project.put('/v1/alerts', { url: (await system.receiver()).url }).expect(200);
  const id = await project.send({ url: (await system.receiver(() => 400)).url });
  await until(async () => (await listed(project, 'kind=alert')).length > 0);
  await tab.visit(project, '/alerts');
  await link('deliveries.failed').click();
  expect(await tab.shows('main', `A delivery failed for good: ${id}`)).not.toContain('alerts.invalid');
  await link('The latest failure').click();
  await tab.shows('[aria-label=Details]', id);
});

test('a run, an event and an endpoint of another project are found by id', async () => {
  const { project, url, trigger, reaches } = await workflowProject();
  const name = await trigger(url);
  const { dlqId } = await reaches(name, 'RUN_FAILED');
  const endpoint = await dataOf(project.post('/v1/endpoints', { name: 'Acme', url, event_types: ['other'] }));
  const event = await dataOf(project.post('/v1/events', { type: 'invoice.paid', data: {} }));
  const other = await system.project();
  for (const [id, title] of [
    [name, name],
    [dlqId, name],
    [endpoint.id, 'Acme'],
    [event.id, 'invoice.paid'],
  ]) {
    await tab.visit(other, '/deliveries');
    await tab.fill('Find by id', id);
    await tab.page.keyboard.press('Enter');
    await tab.shows('main', title);
  }
});

test("QStash's pages are in the menu once the project uses it, and Settings leads to them before", async () => {
  const project = await system.project();
  const asked = tab.page.waitForResponse('**/qstash/topics');
  await tab.visit(project, '/settings');
  await asked;
  expect(await tab.shows('aside', 'Deliveries')).not.toMatch(/Workflow runs|URL groups/);
  await exactLink('Workflow runs', tab.page.locator('main')).click();
  await button('Start a run…').waitFor();
  await link('Deliveries').click();
  await submit('Publish a message…', { 'URL or URL group': elsewhere.url }, 'Publish', 'Published');
  await tab.shows('aside', 'Workflow runs', 'URL groups');
});

test('schedules that share a name show their keys', async () => {
  const project = await system.project();
  for (const key of ['digest-ada', 'digest-bob']) await newSchedule(project, 'Digest', { key });
  await tab.visit(project, '/schedules');
  await tab.shows('tbody', 'digest-ada', 'digest-bob');
});

test('a banner says when the limit on unfinished work is reached, until there is room again', async () => {
  const project = await system.project({ max_unfinished: 2 });
  await sendMany(project, 2, { url: elsewhere.url, delay: '1h' });
  await tab.visit(project, '/schedules');
  await tab.shows('main', 'New requests are refused', 'The plan allows 2 unfinished requests');
  await link('some of them').click();
  await submit('Cancel unfinished…', {}, 'Cancel 2 deliveries', 'Cancelled 2 deliveries');
  await tab.page.locator('.notice').waitFor({ state: 'detached' });
});
