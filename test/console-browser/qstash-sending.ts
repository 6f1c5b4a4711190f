import { MARKUP } from '../support/browser.ts';
import { until } from '../support/until.ts';
import { confirmTwice, dataOf, elsewhere, fillAll, HOURLY, submit, system, tab, workflowProject } from './shared.ts';

const messagesOf = async (project) => (await dataOf(project.get('/v1/deliveries?kind=message'))).items;

test('a message is published once, and can be sent before its time', async () => {
  const [project, receiver] = [await system.project(), await system.receiver()];
  await tab.visit(project, '/deliveries?kind=message');
  await tab.press('Publish a message…');
  await fillAll({ 'URL or URL group': receiver.url, Body: MARKUP, Headers: 'X-A: 1', Queue: 'mail', Delay: '1d' });
  await confirmTwice('**/publish', 'Publish');
  await submit('Send now…', {}, 'Send now', 'It is due now');
  expect(await until(() => receiver.arrivals[0])).toMatchObject({ text: MARKUP, headers: { 'x-a': '1' } });
  expect(await messagesOf(project)).toHaveLength(1);
  expect((await project.get('/v2/queues')).body).toMatchObject([{ name: 'mail' }]);
  await tab.press('Show payload');
  await tab.shows('main', MARKUP);
  expect((await dataOf(project.get('/v1/audit'))).items[0].action).toBe('getMessagePayload');
});

test('a binary body is published in base64', async () => {
  const [project, receiver] = [await system.project(), await system.receiver()];
  await tab.visit(project, '/deliveries?kind=message');
  await tab.press('Publish a message…');
  await tab.page.getByLabel('Format').selectOption('Base64');
  await fillAll({ 'URL or URL group': receiver.url, Body: 'not base64!' });
  await tab.press('Publish');
  await tab.shows('dialog', 'Body: Not valid base64');
  await fillAll({ Body: '/wAB\ngA==' });
  await tab.press('Publish');
  expect([...(await until(() => receiver.arrivals[0])).body]).toEqual([0xff, 0, 1, 0x80]);
});

test('the body of a message that asks for redaction is not shown', async () => {
  const project = await system.project();
  const { body } = await project.post(`/v2/publish/${elsewhere.url}`, { a: 1 }).set('Upstash-Redact-Fields', 'body');
  await tab.visit(project, `/deliveries/${body.messageId}`);
  await tab.press('Show payload');
  await tab.shows('[role=status]', 'asked for the body to be redacted');
});

test('a batch of messages names each bad item, and is then accepted once', async () => {
  const project = await system.project();
  const good = { destination: elsewhere.url, body: 'hello' };
  const bad = [good, { ...good, headers: { 'Upstash-Delay': 'soon' } }, { destination: 'nobody' }, { url: 1 }];
  await tab.visit(project, '/deliveries?kind=message');
  await submit('Batch…', { Batch: JSON.stringify(bad) }, 'Send', 'item 2, upstash-delay: ');
  await tab.shows('dialog', 'item 3, destination: No such URL group', 'item 4, destination: Required');
  await fillAll({ Batch: JSON.stringify([good, good]) });
  await confirmTwice('**/batch', 'Send');
  await tab.shows('body', 'Accepted 2 messages');
  expect(await messagesOf(project)).toHaveLength(2);
});

test.each([
  ['request', () => ({ url: elsewhere.url })],
  ['event', () => ({ type: 'paid', data: {} })],
  ['schedule', () => ({ name: 'a', timing: HOURLY, request: { url: elsewhere.url } })],
])('a batch of %ss names each bad item, and is then accepted', async (noun, item) => {
  const project = await system.project();
  await tab.visit(project, noun === 'request' ? '/deliveries' : `/${noun}s`);
  await submit(
    'Batch…',
    { Batch: JSON.stringify([{ ...item(), a: 1 }, item(), { ...item(), b: 1 }]) },
    'Send',
    'item 1, a: ',
  );
  await tab.shows('dialog', 'item 3, b: Unknown field');
  await fillAll({ Batch: JSON.stringify({ [`${noun}s`]: [item(), item()] }) });
  await tab.press('Send');
  await tab.shows('body', `Accepted 2 ${noun}s`);
  expect((await dataOf(project.get(`/v1/${noun}s`))).items).toHaveLength(2);
});

test('runs are started once, notified together, and cancelled as counted', async () => {
  const { project, serve, trigger, waiting, client, resultOf } = await workflowProject();
  const url = serve(async (context) => [context.requestPayload, (await context.waitForEvent('wait', 'go')).eventData]);
  await tab.visit(project, '/runs');
  await tab.press('Start a run…');
  await fillAll({ 'URL of the workflow': url, Payload: '{"order":42}' });
  await confirmTwice('**/trigger', 'Start');
  await tab.shows('body', 'Started wfr_');
  const { runs } = await client.logs();
  expect(runs).toHaveLength(1);
  await waiting('go');
  await tab.press('Notify…');
  await fillAll({ 'Event id': 'stop' });
  await tab.shows('dialog', 'No run is waiting');
  await fillAll({ 'Event id': 'go', Data: 'Ada' });
  await tab.shows('dialog', '1 run waiting', runs[0].workflowRunId);
  await confirmTwice('**/notify', 'Notify');
  await tab.shows('body', 'The event ended 1 wait');
  expect(await resultOf(runs[0].workflowRunId)).toEqual([{ order: 42 }, 'Ada']);

  await tab.visit(project, '/runs');
  await submit(
    'Batch…',
    { Batch: JSON.stringify([{ destination: url }, { destination: url }]) },
    'Send',
    'Accepted 2 runs',
  );
  await tab.press('Cancel running…');
  await tab.shows('dialog', 'Cancel 2 runs');
  const late = await trigger(url);
  await tab.press('Cancel 2 runs');
  await tab.shows('body', 'Cancelled 2 runs');
  expect((await client.logs({ state: 'RUN_STARTED' })).runs).toMatchObject([{ workflowRunId: late }]);
});
