import { MARKUP } from '../support/browser.ts';
import { until } from '../support/until.ts';
import { elsewhere, rows, system, tab } from './shared.ts';

test('three clicks lead from the overview to the cause of a failure and to its replay', async () => {
  const project = await system.project();
  const receiver = await system.receiver(({ index, headers }) => {
    if (index === 0) return { status: 429, headers: { 'Retry-After': 'soon' } };
    return headers.authorization === 'Bearer fresh' ? 200 : { status: 401, body: 'token expired' };
  });
  const id = await project.send({ url: `${receiver.url}/hook`, backoff: { initial_ms: 10 } });
  await until(async () =>
    (await system.admin.get('/admin/api/overview')).body.data.destinations.some((each) => each.error?.includes('401')),
  );
  await tab.page.goto(`${system.url}/admin`);
  await tab.page.getByRole('link', { name: receiver.url }).click();
  await tab.page.getByRole('link', { name: '/hook' }).click();
  await tab.shows(
    'main',
    id,
    'rate limiting (429)',
    '“Retry-After: soon” could not be read',
    'token expired',
    'refused the credentials',
  );
  await tab.press('Replay…');
  await tab.fill('Replace headers', 'no colon');
  await tab.press('Replay');
  await tab.shows('dialog', 'Replace headers: Line 1');
  await tab.fill('Replace headers', '\nAuthorization: Bearer fresh\n');
  await tab.press('Replay');
  await tab.shows('main', 'Succeeded', 'Replay of');
  expect(receiver.arrivals).toHaveLength(3);
});

test('filters live in the address, and a bulk replay says how many before it starts', async () => {
  const project = await system.project();
  const receiver = await system.receiver(() => 400);
  const ids = await Promise.all(
    ['a', 'a', 'b'].map((tenant) => project.send({ url: receiver.url, metadata: { tenant } })),
  );
  await Promise.all(ids.map((id) => project.reaches(id, 'failed')));
  await tab.visit(project, '/deliveries');
  await tab.page.getByRole('link', { name: 'Failed', exact: true }).click();
  await tab.page.getByLabel('Filter by').selectOption('Metadata');
  await tab.fill('Filter value', 'tenant = a');
  await tab.press('Filter');
  await tab.page.waitForURL(`**/admin/deliveries?project=${project.id}&status=failed&metadata.tenant=a`);
  await tab.page.reload();
  await until(async () => (await rows().count()) === 2);
  await tab.press('Replay failed…');
  await tab.shows('dialog', '2 deliveries will be sent again');
  expect(receiver.arrivals).toHaveLength(3);
  receiver.respond = () => 200;
  await tab.press('Replay 2 deliveries');
  await tab.shows('[role=status]', 'Replayed 2 deliveries');
  await receiver.received(5);
  await until(async () => (await rows().getByText('Replayed').count()) === 2);
  await tab.page.getByRole('link', { name: 'Remove the filter' }).click();
  await until(async () => (await rows().count()) === 3);
  await tab.page.goBack();
  await until(async () => (await rows().count()) === 2);
});

test('a bulk cancel takes only what the filters match', async () => {
  const project = await system.project();
  const [kept, ...doomed] = await Promise.all(
    ['a', 'b', 'b'].map((queue) => project.send({ url: elsewhere.url, delay: '1h', queue })),
  );
  await tab.visit(project, '/deliveries?queue=b');
  await tab.press('Cancel unfinished…');
  await tab.press('Cancel 2 deliveries');
  await Promise.all(doomed.map((id) => project.reaches(id, 'cancelled')));
  expect((await project.detail(kept)).status).toBe('scheduled');
});

test('the keyboard alone finds, moves and cancels a request', async () => {
  const project = await system.project();
  const first = await project.send({ url: elsewhere.url, delay: '1h' });
  await project.send({ url: elsewhere.url, delay: '1h' });
  const { keyboard } = tab.page;
  // Two presses of Enter with no other key between them would count as one.
  async function enter(name) {
    await tab.page.getByRole('button', { name }).press('Shift+Tab');
    await keyboard.press('Tab');
    await keyboard.press('Enter');
  }
  await tab.visit(project, '/deliveries?kind=job');
  await tab.shows('main', 'Nothing matches');
  await keyboard.type('gr');
  await until(async () => (await rows().count()) === 2);
  await keyboard.type('jj');
  await keyboard.press('Enter');
  await tab.shows('main', first);

  await tab.visit(await system.project(), '/deliveries');
  await tab.shows('main', 'Send a first request');
  await keyboard.type(`/${first}\n`);
  await enter('Move…');
  await tab.shows('dialog', 'Move this request');
  await keyboard.type('3d\n');
  await tab.shows('main', 'is due in 3 d');
  await enter('Cancel…');
  await enter('Cancel the request');
  await project.reaches(first, 'cancelled');
});

test('markup in a URL, metadata, a queue and a response stays text, and long numbers keep their digits', async () => {
  const project = await system.project();
  const receiver = await system.receiver(() => ({ status: 400, body: MARKUP }));
  const request = {
    url: `${receiver.url}/?q=${MARKUP}&'x'`,
    queue: '<b id=injected>',
    metadata: { [MARKUP]: MARKUP, n: 0 },
  };
  const { id } = (
    await project.post('/v1/requests', JSON.stringify(request).replace('"n":0', '"n":9007199254740993')).expect(201)
  ).body.data;
  const { url } = await project.reaches(id, 'failed');
  for (const [path, ...texts] of [
    [`/deliveries/${id}`, url, MARKUP, JSON.stringify(MARKUP), '9007199254740993'],
    ['/deliveries', url, request.queue],
    [`/deliveries?dedupe_key=${encodeURIComponent(MARKUP)}`, MARKUP, 'Nothing matches'],
    [`/deliveries?${encodeURIComponent(MARKUP)}=1`, 'could not be loaded', MARKUP],
  ]) {
    await tab.visit(project, path);
    await tab.shows('main', ...texts);
    expect(await tab.page.locator('#injected, img').count()).toBe(0);
  }
});

test('callbacks and QStash messages have lists and timelines too, and can be replayed', async () => {
  const project = await system.project();
  const { url } = await system.receiver();
  await project.send({ url, callback_url: `${url}/told` });
  await project.post(`/v2/publish/${url}/published`, 'hi').set('Upstash-Callback', `${url}/heard`).expect(201);
  for (const [kind, name] of [
    ['callback', '/told'],
    ['message', '/published'],
    ['message_callback', '/heard'],
  ]) {
    await until(
      async () => (await project.get(`/v1/deliveries?status=succeeded&url=${url}${name}`)).body.data.items[0],
    );
    await tab.visit(project, `/deliveries?kind=${kind}`);
    await tab.page.getByRole('link', { name }).last().click();
    await tab.shows('main', 'Attempt 1', 'HTTP 200');
    await tab.press('Replay…');
    await tab.press('Replay');
    await tab.showsOnceSent('main', 'Replay of', 'HTTP 200');
  }
});
