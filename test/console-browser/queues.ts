import { until } from '../support/until.ts';
import { dataOf, elsewhere, filterBy, link, rows, submit, system, tab } from './shared.ts';

const rowOf = (name) => rows().filter({ has: tab.page.getByRole('link', { name, exact: true }) });
const pressIn = (name, label) => rowOf(name).getByRole('button', { name: label, exact: true }).click();

test('one page pauses, limits and resumes a queue, a QStash queue, a flow-control key and an endpoint', async () => {
  const project = await system.project();
  const { url } = elsewhere;
  const endpoint = await dataOf(project.post('/v1/endpoints', { url, name: 'Billing', tenant: 'acme' }).expect(201));
  await project.send({ url, queue: 'plain', delay: '1h' });
  await project.send({ endpoint: endpoint.id, delay: '1h' });
  await project.post(`/v2/enqueue/named/${url}`).set('Upstash-Delay', '1h').expect(201);
  const flow = { 'Upstash-Flow-Control-Key': 'user/7', 'Upstash-Flow-Control-Value': 'parallelism=2' };
  await project
    .post(`/v2/publish/${url}`)
    .set({ ...flow, 'Upstash-Delay': '1h' })
    .expect(201);
  const readers = {
    plain: () => dataOf(project.get('/v1/queues/plain')),
    named: async () => (await project.get('/v2/queues/named')).body,
    async 'user/7'() {
      const [{ isPaused, parallelismMax }] = (await project.get('/v2/flowControl')).body;
      return { paused: isPaused, parallelism: parallelismMax };
    },
    async Billing() {
      const { status, parallelism } = await dataOf(project.get(`/v1/endpoints/${endpoint.id}`));
      return { paused: status === 'paused', parallelism };
    },
  };

  await tab.visit(project, '/flow');
  const shown = await tab.shows('tbody', 'QStash queue', 'Flow-control key', 'Endpoint of acme');
  expect(shown).not.toMatch(/qstash\/|endpoint\/|ep_/);
  expect(await tab.page.locator('td[data-label=Scheduled]').allInnerTexts()).toEqual(['1', '1', '1', '1']);
  for (const [name, read] of Object.entries(readers)) {
    await pressIn(name, 'Pause');
    await rowOf(name).getByText('Paused').waitFor();
    await pressIn(name, 'Limits…');
    await tab.fill('Attempts at once', '7');
    await tab.press(name === 'user/7' ? 'Pin' : 'Save');
    await rowOf(name).getByText('7 at once').waitFor();
    expect(await read()).toMatchObject({ paused: true, parallelism: 7 });
    await pressIn(name, 'Resume');
    await until(async () => !(await read()).paused);
  }
  expect((await dataOf(project.get('/v1/queues'))).items.map(({ name }) => name)).toEqual(['plain']);

  for (const name of ['plain', 'named', 'user/7']) {
    await tab.visit(project, '/flow');
    await rowOf(name).getByRole('link', { name }).click();
    await tab.shows('h1', 'Deliveries');
    await until(async () => (await rows().count()) === 1);
  }
}, 60_000);

test('a message that waits in a paused queue or key links to just that row', async () => {
  const project = await system.project();
  for (const name of ['mail', 'mail2']) {
    await project.post('/v2/queues', { queueName: name, paused: true }).expect(200);
    await project.post(`/v2/flowControl/${name}/pause`).expect(200);
  }
  const senders = {
    'QStash queue': () => project.post(`/v2/enqueue/mail/${elsewhere.url}`),
    'Flow-control key': () => project.post(`/v2/publish/${elsewhere.url}`).set('Upstash-Flow-Control-Key', 'mail'),
  };
  for (const [noun, send] of Object.entries(senders)) {
    const { messageId } = (await send().expect(201)).body;
    await tab.visit(project, `/deliveries/${messageId}`);
    await tab.page
      .locator('.notice')
      .getByRole('link', { name: `${noun} mail` })
      .click();
    await tab.shows('tbody', noun, 'Paused');
    expect(await rows().count()).toBe(1);
    await tab.press('Resume');
    await until(async () => (await dataOf(project.get(`/v1/deliveries/${messageId}`))).status === 'succeeded');
  }
});

test('a period is pinned as the table prints it', async () => {
  const project = await system.project();
  await tab.visit(project, '/flow/flow-control');
  await submit('Set up a queue…', { Name: 'k', 'Rate limit': '3', Per: '10 min' }, 'Pin', '3 per 10 min');
  expect((await project.get('/v2/flowControl/k')).body).toMatchObject({ ratePeriod: 600, isPinnedRate: true });
});

test('pages run through every sort with no row lost or repeated, and a search covers them all', async () => {
  const project = await system.project();
  await system.sql(
    `INSERT INTO queue (project_id, name, parallelism)
     SELECT $1, prefix || 'n.' || n, 1 FROM generate_series(1, 3) AS n, unnest('{"",qstash/queue/,qstash/flow/}'::text[]) AS prefix`,
    [project.id],
  );
  for (const n of [4, 5]) await project.send({ url: elsewhere.url, queue: `n.${n}`, delay: '1h' });
  for (const n of [1, 2, 3]) await project.post('/v1/endpoints', { url: elsewhere.url, name: `n.${n}` }).expect(201);
  const read = (query) => dataOf(system.admin.get(`/admin/api/projects/${project.id}/limits?${query}`).expect(200));
  const namesOf = ({ items }) => items.map(({ type, name }) => `${type} ${name}`);
  const all = namesOf(await read(''));
  expect(new Set(all).size).toBe(14);
  for (const limit of [1, 2, 3, 5]) {
    const pages = [await read(`limit=${limit}`)];
    while (pages.at(-1).next_cursor) pages.push(await read(`limit=${limit}&cursor=${pages.at(-1).next_cursor}`));
    expect(pages.flatMap(namesOf)).toEqual(all);
  }
  expect(namesOf(await read('type=queue&name=n.4'))).toEqual(['queue n.4']);
  expect(namesOf(await read('q=flow'))).toEqual([]);

  await tab.visit(project, '/flow');
  await filterBy('Search', 'N.2');
  await until(async () => (await rows().count()) === 4);
  await link('Flow-control keys').click();
  await until(async () => (await rows().count()) === 1);
});

test('a failing destination links to what is failing there', async () => {
  const [project, receiver] = [await system.project(), await system.receiver()];
  receiver.respond = () => 503;
  await project.send({ url: `${receiver.url}/refused`, backoff: { initial_ms: 600_000, max_ms: 600_000 } });
  await tab.visit(project, '/destinations');
  await tab.showsOnceSent('tbody', 'What is failing');
  await link('What is failing').click();
  await tab.showsOnceSent('tbody', '/refused');
  expect(Object.fromEntries(new URL(tab.page.url()).searchParams)).toMatchObject({
    status: 'failing',
    host: new URL(receiver.url).host,
  });
});
