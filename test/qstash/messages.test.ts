import { createHash } from 'node:crypto';
import { idsOf, apiError, textsOf, useQstash } from '../support/qstash.ts';
import { ageOutcomes } from '../support/storage.ts';

const setUp = useQstash();

const hidden = (text) => `REDACTED:${createHash('sha256').update(text).digest('hex')}`;

test('a waiting message can be read, and run now', async () => {
  const { qstash, url, reaches } = await setUp();
  const notBefore = Math.floor(Date.now() / 1000) + 3600;
  const options = { callback: url, failureCallback: url, retries: 2, retryDelay: '5', label: ['a', 'b'] };
  const flowControl = { key: 'k', parallelism: 2, rate: 3, period: '1m' };
  const { messageId } = await qstash.publishJSON({ url, body: [1], notBefore, flowControl, ...options });
  expect(await qstash.messages.get(messageId)).toEqual({
    messageId,
    url,
    method: 'POST',
    header: { 'Content-Type': ['application/json'] },
    body: '[1]',
    maxRetries: 2,
    retryDelayExpression: '5',
    notBefore: notBefore * 1000,
    createdAt: expect.any(Number),
    callback: url,
    failureCallback: url,
    callerIp: '127.0.0.1',
    callerIP: '127.0.0.1',
    flowControlKey: 'k',
    parallelism: 2,
    rate: 3,
    ratePerSecond: 3,
    period: 60,
    label: 'a',
    labels: ['a', 'b'],
  });
  await qstash.messages.runNow(messageId);
  await reaches(messageId, 'DELIVERED');
  await expect(qstash.messages.runNow(messageId)).rejects.toMatchObject(apiError(404));
  expect(await qstash.messages.cancel(messageId)).toEqual({ cancelled: 0 });
});

test('each way to cancel takes what it names and no more', async () => {
  const { qstash, project, system, receiver, url, reaches } = await setUp();
  const other = await system.receiver();
  const { messages } = qstash;
  const publish = async (more) => (await qstash.batch([{ url, delay: '1h', ...more }])).flat()[0].messageId;
  await qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [{ url }] });
  const bystander = await publish();

  for (const [message, filter] of [
    [{ label: ['x', 'y'] }, { label: ['y', 'z'], callerIp: '127.0.0.1' }],
    [{ url: receiver.url }, { url: receiver.url }],
    [{ url: `${url}/deep?q=1` }, { path: '/hook/deep' }],
    [{ url: other.url }, { host: new URL(other.url).host }],
    [{ url: undefined, urlGroup: 'g' }, { urlGroup: 'g' }],
    [{ queueName: 'n' }, { queueName: 'n' }],
    [{ flowControl: { key: 'n', rate: 1 } }, { flowControlKey: 'n' }],
  ]) {
    const id = await publish(message);
    expect(await messages.cancel({ filter })).toEqual({ cancelled: 1 });
    await reaches(id, 'CANCELED');
  }
  const { createdAt } = await messages.get(bystander);
  expect(await messages.cancel({ filter: { fromDate: createdAt + 1 } })).toEqual({ cancelled: 0 });
  expect(await messages.cancel({ filter: { toDate: new Date(createdAt - 1) } })).toEqual({ cancelled: 0 });

  expect(await messages.cancel(await publish())).toEqual({ cancelled: 1 });
  expect(await messages.cancel([await publish(), await publish()])).toEqual({ cancelled: 2 });
  expect(await messages.deleteMany([await publish(), 'msg_unknown'])).toBe(1);
  await messages.delete(await publish());
  await project.delete('/v2/messages', { messageIds: [await publish()] }).expect(200, { cancelled: 1 });
  await expect(messages.cancel({ filter: { lable: 'x' } })).rejects.toMatchObject(apiError(400, 'lable'));
  await project.delete('/v2/messages/').expect(404);
  expect(await messages.deleteAll()).toBe(1);

  await qstash.batch(Array.from({ length: 1000 }, () => ({ url, delay: '1h' })));
  await publish();
  expect(await messages.cancel({ all: true })).toEqual({ cancelled: 1001 });
  expect(receiver.arrivals).toEqual([]);
});

test("the log tells each message's story, newest first, in pages of any size", async () => {
  const { qstash, project, url, reaches } = await setUp({ respond: ({ index }) => (index === 0 ? 503 : 200) });
  const first = await qstash.publish({ url, body: 'one', retryDelay: '0', label: 'l' });
  await reaches(first.messageId, 'DELIVERED');
  const second = await qstash.publish({ url, delay: '1h' });
  await qstash.messages.cancel(second.messageId);

  const { logs, cursor } = await qstash.logs();
  const states = ['CANCELED', 'CREATED', 'DELIVERED', 'ACTIVE', 'RETRY', 'ERROR', 'ACTIVE', 'CREATED'];
  expect([logs.map((event) => event.state), cursor]).toEqual([states, undefined]);
  expect(logs[5]).toMatchObject({ ...first, error: 'HTTP 503 Service Unavailable', body: btoa('one'), labels: ['l'] });
  for (const count of [1, 2, 3]) {
    const paged = [];
    let page;
    do {
      page = await qstash.events({ count, cursor: page?.cursor });
      paged.push(...page.events);
    } while (page.cursor);
    expect(paged).toEqual(logs);
  }
  const only = async (request) => (await qstash.logs(request)).logs;
  expect(await only({ messageIds: [second.messageId] })).toEqual(logs.slice(0, 2));
  expect(await only({ filter: { label: 'l', state: 'ERROR' } })).toEqual([logs[5]]);
  expect(await only({ filter: { fromDate: logs[2].time } })).toEqual(logs.filter(({ time }) => time >= logs[2].time));
  expect(await only({ cursor: logs[5].time })).toEqual(logs.filter(({ time }) => time <= logs[5].time));
  expect((await project.get('/v2/logs').expect(200)).body.events).toHaveLength(8);
});

async function setUpDeadLetters(messages) {
  const parts = await setUp({ respond: ({ text }) => ({ status: text === 'b' ? 404 : 500, body: 'no' }) });
  const ids = idsOf(await parts.qstash.batch(messages.map((message) => ({ url: parts.url, retries: 0, ...message }))));
  for (const id of ids) await parts.reaches(id, 'FAILED');
  return { ...parts, ids, dlq: parts.qstash.dlq };
}

test('the dead-letter queue lists, pages and deletes', async () => {
  const { dlq, ids } = await setUpDeadLetters([...'abcdef'].map((body) => ({ body })));
  const page = await dlq.listMessages({ count: 4 });
  const rest = await dlq.listMessages({ cursor: page.cursor });
  expect([idsOf([...page.messages, ...rest.messages]), rest.cursor]).toEqual([ids.toReversed(), undefined]);
  const { messages } = await dlq.listMessages({ filter: { responseStatus: [404, 410] } });
  expect(messages).toMatchObject([{ messageId: ids[1], body: 'b', responseStatus: 404, responseBody: 'no' }]);
  expect((await dlq.listMessages({ dlqIds: messages[0].dlqId })).messages).toEqual(messages);

  await dlq.delete(messages[0].dlqId);
  await expect(dlq.delete(messages[0].dlqId)).rejects.toMatchObject(apiError(404));
  expect(await dlq.deleteMany({ dlqIds: [page.messages[0].dlqId] })).toEqual({ deleted: 1 });
  expect(await dlq.delete({ filter: { messageId: ids[0] } })).toEqual({ deleted: 1 });
  const some = await dlq.delete({ all: true, count: 2 });
  expect([some.deleted, await dlq.delete({ all: true, cursor: some.cursor })]).toEqual([2, { deleted: 1 }]);
  expect((await dlq.listMessages()).messages).toEqual([]);
});

test('a dead letter is retried once, however many ask, and with its real values though they are redacted', async () => {
  const secret = { body: 'card', headers: { Authorization: 'key', Plain: 'p' }, label: 'l' };
  const { qstash, dlq, ids, receiver } = await setUpDeadLetters([
    { ...secret, redact: { body: true, header: ['Authorization'] } },
  ]);
  const shown = { body: hidden('card'), header: { Authorization: [hidden('key')], Plain: ['p'] }, labels: ['l'] };
  const [letter] = (await dlq.listMessages()).messages;
  expect([letter, await qstash.messages.get(ids[0]), (await qstash.logs()).logs[0]]).toMatchObject([
    shown,
    shown,
    shown,
  ]);

  receiver.respond = () => 200;
  const results = await Promise.allSettled([1, 2, 3, 4].map(() => dlq.retry(letter.dlqId)));
  const retried = results.flatMap((result) => result.value?.responses ?? []);
  expect(retried).toHaveLength(1);
  const headers = { authorization: 'key', 'upstash-message-id': retried[0].messageId, 'upstash-retried': '0' };
  expect((await receiver.received(2))[1]).toMatchObject({ text: 'card', headers });
  expect(await qstash.messages.get(retried[0].messageId)).toMatchObject(shown);
  expect((await dlq.listMessages()).messages).toEqual([]);
});

test('retrying all keeps the order of a queue, and ends though they fail again', async () => {
  const { qstash, dlq, receiver, reaches } = await setUpDeadLetters(
    [...'abc'].map((body) => ({ body, queueName: 'q' })),
  );
  await qstash.queue({ queueName: 'q' }).delete();
  const first = await dlq.retry({ all: true, count: 2 });
  await reaches(first.responses[1].messageId, 'FAILED');
  const second = await dlq.retry({ all: true, count: 2, cursor: first.cursor });
  expect([second.responses.length, second.cursor]).toEqual([1, undefined]);
  expect(textsOf(await receiver.received(6)).join('')).toBe('abcabc');
  expect((await qstash.queue({ queueName: 'q' }).get()).parallelism).toBe(1);
});

test('large bodies end a page early, and a retry still takes all that it names', async () => {
  const { dlq, ids, receiver } = await setUpDeadLetters(
    Array.from({ length: 9 }, () => ({ body: 'x'.repeat(1_000_000) })),
  );
  const page = await dlq.listMessages();
  expect([page.messages.length, (await dlq.listMessages({ cursor: page.cursor })).messages.length]).toEqual([8, 1]);
  receiver.respond = () => 200;
  expect((await dlq.retry(ids)).responses).toHaveLength(9);
});

test('/v2 sees nothing of /v1 or of another project, and /v1 nothing of /v2', async () => {
  const ours = await setUp({ respond: () => 400 });
  const theirs = await setUpDeadLetters([{ body: 'a', deduplicationId: 'd' }]);
  const { qstash, project, url } = ours;
  const requests = [await project.send({ url, delay: '1h', dedupe_key: 'd', queue: 'q' }), await project.send({ url })];
  await project.reaches(requests[1], 'failed');
  await theirs.qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [{ url }] });
  const waiting = await theirs.qstash.queue({ queueName: 'q' }).enqueue({ url, delay: '1h' });

  for (const id of [...requests, ...theirs.ids, waiting.messageId]) {
    for (const method of ['get', 'cancel', 'runNow'])
      await expect(qstash.messages[method](id)).rejects.toMatchObject(apiError(404));
    for (const method of ['delete', 'retry']) await expect(qstash.dlq[method](id)).rejects.toMatchObject(apiError(404));
    expect((await qstash.logs({ messageIds: [id] })).logs).toEqual([]);
  }
  expect(await qstash.messages.cancel({ all: true })).toEqual({ cancelled: 0 });
  expect((await qstash.dlq.retry({ all: true })).responses).toEqual([]);
  expect(await qstash.dlq.delete({ all: true })).toEqual({ deleted: 0 });
  expect([(await qstash.logs()).logs, await qstash.queue().list(), await qstash.urlGroups.list()]).toEqual([
    [],
    [],
    [],
  ]);
  expect(await ours.keys()).not.toEqual(await theirs.keys());
  expect((await project.detail(requests[0])).status).toBe('scheduled');
  expect(idsOf((await theirs.dlq.listMessages()).messages)).toEqual(theirs.ids);

  const { messageId, deduplicated } = await qstash.publish({ url, delay: '1h', deduplicationId: 'd' });
  expect(deduplicated).toBeUndefined();
  await project.get(`/v1/requests/${messageId}`).expect(404);
  await project.post(`/v1/requests/${messageId}/cancel`).expect(404);
  expect((await project.get('/v1/requests')).body.data.items).toHaveLength(2);
});

test("bodies and headers are encrypted, and a message is hidden past the plan's history", async () => {
  const { qstash, system, url, reaches } = await setUp({ plan: { history_retention_days: 1 } });
  const headers = { Key: 'top-secret', 'Upstash-Callback-Forward-Key': 'top-secret' };
  const { messageId } = await qstash.publish({ url, body: 'top-secret', callback: url, headers });
  await reaches(messageId, 'DELIVERED');
  const rows = await system.sql(`SELECT d::text || encode(payload, 'escape') AS text FROM delivery d WHERE url = $1`, [
    url,
  ]);
  expect(rows.map(({ text }) => text.includes('top-secret'))).toEqual([false, false]);
  await ageOutcomes(system, [messageId], 2);
  await expect(qstash.messages.get(messageId)).rejects.toMatchObject(apiError(404));
});
