// What Upstash's Python and Go SDKs, and its OpenAPI document, do differently from the JavaScript SDK.
import { idsOf, textsOf, useQstash, verify } from '../support/qstash.ts';
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';

const setUp = useQstash();
const later = { delay: '1h' };

test.concurrent('a GET with the body null is delivered without one', async () => {
  const { project, receiver, url } = await setUp();
  await project.post(`/v2/publish/${url}`, 'null').set('Upstash-Method', 'GET').expect(201);
  expect(await receiver.received()).toMatchObject([{ method: 'GET', text: '' }]);
});

test.concurrent('a dead letter that got no response has the status 0, and is retried by its id', async () => {
  const { project, qstash, receiver, url, reaches } = await setUp({ respond: (_, res) => void res.destroy() });
  const { messageId } = await qstash.publish({ url, retries: 0 });
  await reaches(messageId, 'FAILED');
  expect((await qstash.dlq.listMessages()).messages).toMatchObject([{ responseStatus: 0 }]);
  receiver.respond = () => 200;
  const { body } = await project.post(`/v2/dlq/retry/${messageId}`).expect(201);
  await reaches(body.messageId, 'DELIVERED');
  await project.post(`/v2/dlq/retry/${messageId}`).expect(404);
});

test.concurrent("Go's batch, its capital letter and its endpoint names are accepted", async () => {
  const { project, qstash, receiver, url } = await setUp();
  const headers = { 'Upstash-Forward-Tag': ['a', 'b'], 'Upstash-Retries': ['0'] };
  await project.post('/v2/batch', [{ destination: url, queue: '', headers, body: '' }]).expect(201);
  expect((await receiver.received())[0].headers.tag).toBe('a, b');
  const { body } = await project.post(`/v2/Schedules/${url}`).set('Upstash-Cron', '0 9 1 1 *').expect(201);
  expect((await project.get(`/v2/Schedules/${body.scheduleId}`).expect(200)).body.destination).toBe(url);
  await qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [{ name: 'First endpoint', url }] });
  expect((await qstash.urlGroups.get('g')).endpoints).toEqual([{ name: 'First endpoint', url }]);
});

test.concurrent('values with commas between them match any of them, unless the comma belongs to a value', async () => {
  const { project, qstash, url } = await setUp();
  const publish = (name) =>
    qstash.publish({ url: `${url}/${name}`, label: name[0], flowControl: { key: name, parallelism: 1 }, ...later });
  const [a, b, c, cd] = idsOf([await publish('a'), await publish('b'), await publish('c'), await publish('c,d')]);
  const found = async (query) => idsOf((await project.get(`/v2/logs?${query}`).expect(200)).body.logs);
  for (const query of [
    'label=a,b',
    'flowControlKey=a,b',
    `url=${url}/a,${url}/b`,
    'path=/hook/a,/hook/b',
    `messageIds=${a},${b}`,
  ])
    expect(await found(query)).toEqual([b, a]);
  for (const query of ['flowControlKey=c,d', `url=${url}/c,d`]) expect(await found(query)).toEqual([cd]);
  await qstash.messages.cancel(c);
  expect(await found('state=CANCELLED,DELIVERED')).toEqual([c]);
});

test.concurrent('schedules are paused by POST, and flow-control keys are listed', async () => {
  const { project, qstash, url } = await setUp();
  const { scheduleId } = await qstash.schedules.create({ destination: url, cron: '0 9 1 1 *' });
  for (const action of ['pause', 'resume']) {
    await project.post(`/v2/schedules/${scheduleId}/${action}`).expect(200);
    expect((await qstash.schedules.get(scheduleId)).isPaused).toBe(action === 'pause');
  }
  await qstash.queue({ queueName: 'q' }).enqueue({ url, ...later });
  for (const key of ['b', 'a', 'b']) await qstash.publish({ url, flowControl: { key, parallelism: 2 }, ...later });
  expect((await project.get('/v2/flowControl/').expect(200)).body).toMatchObject([
    { flowControlKey: 'a', waitListSize: 1, parallelismMax: 2 },
    { flowControlKey: 'b', waitListSize: 2 },
  ]);
});

test.concurrent('messages and logs have the fields that the other SDKs read', async () => {
  const { project, qstash, url } = await setUp();
  const { messageId } = await qstash.publish({
    url,
    retryDelay: '5',
    flowControl: { key: 'k', parallelism: 1 },
    ...later,
  });
  expect(await qstash.messages.get(messageId)).toMatchObject({ callerIP: '127.0.0.1', period: 1 });
  expect((await project.get('/v2/logs').expect(200)).body.logs).toMatchObject([{ messageId, retryDelayExpr: '5' }]);
});

test.concurrent('deleting what is missing succeeds', async () => {
  const { project } = await setUp();
  for (const kind of ['topics', 'queues', 'schedules']) await project.delete(`/v2/${kind}/missing`).expect(200);
});

test.concurrent('deleting a queue cancels its messages, and no others', async () => {
  const release = latch();
  const { project, qstash, receiver, url, reaches } = await setUp({ respond: () => release.then(() => 500) });
  const [running, waiting, other] = await qstash.batch([
    { url, queueName: 'a-b' },
    { url, queueName: 'a-b' },
    { url, queueName: 'a', ...later },
  ]);
  await receiver.received();
  await project.delete('/v2/queues/a-b').expect(200);
  await project.get('/v2/queues/a-b').expect(404);
  release.open();
  for (const { messageId } of [running, waiting]) await reaches(messageId, 'CANCELED');
  expect((await qstash.logs({ filter: { messageId: other.messageId } })).logs).toMatchObject([{ state: 'CREATED' }]);
  expect(receiver.arrivals).toHaveLength(1);
});

test.concurrent('a GET is delivered with its body, from a publish, a batch, a queue and a schedule', async () => {
  const { qstash, receiver, url, keys } = await setUp();
  const message = (body) => ({ url, method: 'GET', body });
  await qstash.publish(message('publish'));
  await qstash.batch([message('batch')]);
  await qstash.queue({ queueName: 'q' }).enqueue(message('enqueue'));
  const schedule = await qstash.schedules.create({ ...message('schedule'), destination: url, cron: '* * * * * *' });
  await until(() => new Set(textsOf(receiver.arrivals)).size === 4);
  await qstash.schedules.delete(schedule.scheduleId);
  expect(new Set(textsOf(receiver.arrivals))).toEqual(new Set(['publish', 'batch', 'enqueue', 'schedule']));
  for (const arrival of receiver.arrivals)
    expect([arrival.method, await verify(await keys(), arrival, url)]).toEqual(['GET', true]);
});

test.concurrent('a page of the log holds 1,000 entries unless a count is given', async () => {
  const { project, qstash, url } = await setUp();
  await qstash.batch(Array.from({ length: 1000 }, () => ({ url, ...later })));
  await qstash.publish({ url, ...later });
  const { events, cursor } = (await project.get('/v2/events').expect(200)).body;
  expect(events).toHaveLength(1000);
  expect((await project.get(`/v2/events?cursor=${cursor}`).expect(200)).body.events).toHaveLength(1);
});

test.concurrent.each([
  ['Retry-After', '6m5s', 365],
  ['X-RateLimit-Reset', '120', 120],
  ['X-RateLimit-Reset-Requests', '1h', 3600],
  ['X-RateLimit-Reset-Tokens', '90.5s', 90.5],
])('%s: %s sets the time of the retry', async (name, value, seconds) => {
  const { qstash, url, reaches } = await setUp({ respond: () => ({ status: 429, headers: { [name]: value } }) });
  const { time, nextDeliveryTime } = await reaches((await qstash.publish({ url })).messageId, 'RETRY');
  expect(Math.abs(nextDeliveryTime - time - seconds * 1000)).toBeLessThanOrEqual(1);
});

test.concurrent("a callback inherits its message's retries", async () => {
  const { qstash, system, project, receiver, url } = await setUp();
  await qstash.publish({ url, retries: 10, callback: `${url}/callback` });
  await receiver.received(2);
  const callbacks = `SELECT max_attempts FROM record WHERE project_id = $1 AND kind = 'message_callback'`;
  expect(await system.sql(callbacks, [project.id])).toEqual([{ max_attempts: 11 }]);
});

test.concurrent('in an ordered queue, the next message waits for the callback and its retries', async () => {
  const enqueued = latch();
  const { qstash, receiver, url } = await setUp({
    respond: ({ index }) => enqueued.then(() => (index === 1 ? 500 : 200)),
  });
  const queue = qstash.queue({ queueName: 'q' });
  await queue.enqueue({
    url,
    body: 'a',
    callback: `${url}/callback`,
    headers: { 'Upstash-Callback-Retry-Delay': '100' },
  });
  await queue.enqueue({ url, body: 'b' });
  enqueued.open();
  await until(() => textsOf(receiver.arrivals).includes('b'));
  expect(receiver.arrivals.map((each) => each.url)).toEqual(['/hook', '/hook/callback', '/hook/callback', '/hook']);
});
