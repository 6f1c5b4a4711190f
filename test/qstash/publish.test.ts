import { custom, QstashDailyRatelimitError } from '@upstash/qstash';
import supertest from 'supertest';
import { idsOf, apiError, textsOf, useQstash, verify } from '../support/qstash.ts';

const setUp = useQstash();

test('publishJSON arrives signed, with its headers and query', async () => {
  const { qstash, receiver, keys } = await setUp();
  const url = `${receiver.url}/a%2Fb/pause?x=1&y=%zz`;
  const published = await qstash.publishJSON({
    url,
    body: { é: 1 },
    method: 'PUT',
    headers: { Authorization: 'theirs' },
  });
  expect(published).toEqual({ messageId: expect.stringMatching(/^msg_/), url });
  const [arrival] = await receiver.received();
  expect(arrival).toMatchObject({ method: 'PUT', url: '/a%2Fb/pause?x=1&y=%zz', text: '{"é":1}' });
  expect(arrival.headers).toMatchObject({
    authorization: 'theirs',
    'content-type': 'application/json',
    'upstash-message-id': published.messageId,
    'upstash-retried': '0',
  });
  expect(await verify(await keys(), arrival, url)).toBe(true);
});

test('bytes go unchanged, and the signature names a bare origin as it was published', async () => {
  const { qstash, receiver, keys } = await setUp();
  await qstash.publish({ url: receiver.url, method: 'GET' });
  expect(await verify(await keys(), (await receiver.received())[0], receiver.url)).toBe(true);
  const bytes = Buffer.from([0, 255, 13, 10]);
  const { messageId } = await qstash.publish({ url: receiver.url, body: new Blob([bytes]) });
  expect((await receiver.received(2))[1].body).toEqual(bytes);
  expect(await qstash.messages.get(messageId)).toMatchObject({
    url: receiver.url,
    bodyBase64: bytes.toString('base64'),
  });
});

test('every status is retried by the formula, until 489 asks to stop', async () => {
  const stop = { status: 489, headers: { 'Upstash-NonRetryable-Error': 'true' } };
  const { qstash, receiver, url, reaches } = await setUp({ respond: ({ index }) => [404, 302, 489][index] ?? stop });
  const { messageId } = await qstash.publish({ url, retries: 9, retryDelay: '10 + retried * 5' });
  await reaches(messageId, 'FAILED');
  expect(receiver.arrivals.map(({ headers }) => headers['upstash-retried'])).toEqual(['0', '1', '2', '3']);
  const { logs } = await qstash.logs({ filter: { state: 'RETRY' } });
  expect(logs.map((event) => Math.round((event.nextDeliveryTime - event.time) / 5) * 5)).toEqual([20, 15, 10]);
});

test('a callback follows each attempt and the failure callback the last, each signed and with its own options', async () => {
  const respond = () => ({ status: 500, headers: { 'x-trace': 't' }, body: 'nö' });
  const { qstash, system, url, keys } = await setUp({ respond });
  const [each, last] = [await system.receiver(), await system.receiver(({ index }) => (index === 0 ? 400 : 200))];
  const { messageId } = await qstash.publishJSON({
    url,
    body: 'hi',
    retries: 1,
    retryDelay: '0',
    callback: each.url,
    failureCallback: last.url,
    headers: { 'X-Own': 'a', 'Upstash-Callback-Forward-X-Key': 'k', 'Upstash-Failure-Callback-Retry-Delay': '0' },
  });
  const [callbacks, failures] = [await each.received(2), await last.received(2)];
  const report = {
    status: 500,
    header: { 'X-Trace': ['t'] },
    body: Buffer.from('nö').toString('base64'),
    maxRetries: 1,
    sourceMessageId: messageId,
    url,
    method: 'POST',
    sourceHeader: { 'Content-Type': ['application/json'], 'X-Own': ['a'] },
    sourceBody: btoa('"hi"'),
    notBefore: expect.any(Number),
    createdAt: (await qstash.messages.get(messageId)).createdAt,
  };
  const reports = textsOf(callbacks).map((text) => JSON.parse(text));
  expect(reports.sort((a, b) => a.retried - b.retried)).toMatchObject(
    [0, 1].map((retried) => ({ ...report, retried })),
  );
  const [{ dlqId }] = (await qstash.dlq.listMessages()).messages;
  expect(JSON.parse(failures[1].text)).toMatchObject({ ...report, retried: 1, dlqId });
  expect([callbacks[0].headers['x-key'], callbacks[0].headers['x-own'], failures[0].headers['x-key']]).toEqual([
    'k',
    undefined,
    undefined,
  ]);
  expect(await verify(await keys(), callbacks[0], each.url)).toBe(true);
  expect(await verify(await keys(), failures[1], last.url)).toBe(true);
});

test('a callback carries a large response whole, and reports a timeout', async () => {
  const body = 'x'.repeat(300_000);
  const { qstash, system, url } = await setUp({ respond: ({ text }) => text === 'answer' && { status: 200, body } });
  const hook = await system.receiver();
  await qstash.publish({ url, body: 'answer', callback: hook.url, failureCallback: hook.url });
  expect(atob(JSON.parse((await hook.received())[0].text).body) === body).toBe(true);
  await qstash.publish({ url, timeout: 0.05, retries: 0, failureCallback: hook.url });
  expect(JSON.parse((await hook.received(2))[1].text)).toMatchObject({ status: 0, error: expect.any(String) });
});

test('keys fetched before a rotation verify all that is sent across it', async () => {
  const { qstash, project, receiver, url, keys } = await setUp();
  const before = await keys();
  let rotating = true;
  let published = 0;
  const publishers = [1, 2, 3].map(async () => {
    for (; rotating; published++) await qstash.publish({ url, body: 'x', callback: url });
  });
  await receiver.received(10);
  const after = (await project.post('/v2/keys/rotate').expect(200)).body;
  await receiver.received(receiver.arrivals.length + 10);
  rotating = false;
  await Promise.all(publishers);
  for (const arrival of await receiver.received(2 * published)) expect(await verify(before, arrival, url)).toBe(true);

  expect([after.current, after.next === before.next]).toEqual([before.next, false]);
  await expect(verify(after, receiver.arrivals[0], url)).rejects.toThrow('signature verification failed');
  await qstash.publish({ url });
  expect(await verify(after, (await receiver.received(2 * published + 1)).at(-1), url)).toBe(true);
});

test('a duplicate gets the first id and is free, also when concurrent or after delivery, for ten minutes', async () => {
  const { qstash, project, system, receiver, url, reaches } = await setUp({ plan: { monthly_requests: 2 } });
  const publish = (body) => qstash.publish({ url, body, deduplicationId: 'one' });
  const answers = await Promise.all(Array.from({ length: 20 }, () => publish('first')));
  const [messageId, ...others] = new Set(idsOf(answers));
  expect([others, answers.filter((answer) => answer.deduplicated).length]).toEqual([[], 19]);
  await reaches(messageId, 'DELIVERED');
  await project
    .post(`/v2/publish/${url}`)
    .set('Upstash-Deduplication-Id', 'one')
    .expect(202, { messageId, url, deduplicated: true });

  await system.sql(`UPDATE qstash_dedupe SET expires_at = expires_at - interval '10 min' WHERE project_id = $1`, [
    project.id,
  ]);
  expect((await publish('later')).deduplicated).toBeUndefined();
  expect(textsOf(await receiver.received(2))).toEqual(['first', 'later']);
  await expect(qstash.publish({ url })).rejects.toThrow(QstashDailyRatelimitError);
});

test('expired dedupe keys are cleared away', async () => {
  const { qstash, project, system, url } = await setUp();
  await system.sql(`INSERT INTO qstash_dedupe VALUES ($1, 'old', 'msg', now() - interval '1 day')`, [project.id]);
  await qstash.publish({ url, deduplicationId: 'new' });
  expect(await system.sql(`SELECT FROM qstash_dedupe WHERE key = 'old'`)).toEqual([]);
});

test('a batch answers in order, nests groups and drops duplicates within it', async () => {
  const { qstash, receiver, url } = await setUp();
  await qstash.urlGroups.addEndpoints({ name: 'both', endpoints: [{ url: `${url}/a` }, { url: `${url}/b` }] });
  const twice = { url, body: 1, contentBasedDeduplication: true };
  const answers = await qstash.batchJSON([
    twice,
    { urlGroup: 'both', body: 2 },
    twice,
    { url, body: 3, queueName: 'q' },
  ]);
  const repeat = { messageId: answers[0].messageId, deduplicated: true };
  expect(answers).toMatchObject([{ url }, [{ url: `${url}/a` }, { url: `${url}/b` }], repeat, { url }]);
  expect(textsOf(await receiver.received(4)).sort()).toEqual(['1', '2', '2', '3']);
  expect((await qstash.messages.get(answers[3].messageId)).queueName).toBe('q');
});

test('one bad message refuses its batch', async () => {
  const { qstash, url } = await setUp();
  await expect(qstash.batch([{ url }, { url, retryDelay: 'soon' }])).rejects.toMatchObject(
    apiError(400, '1.upstash-retry-delay'),
  );
  await expect(qstash.batch([{ url }, { urlGroup: 'none' }])).rejects.toMatchObject(apiError(404, 'URL group: none'));
  expect((await qstash.logs()).logs).toEqual([]);
});

test('a URL group fans out to its endpoints as they change', async () => {
  const { qstash, receiver, url } = await setUp();
  const [a, b, c] = [{ name: 'a', url: `${url}/a` }, { url: `${url}/b` }, { name: 'a', url: `${url}/c` }];
  await qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [a, b] });
  await qstash.topics.addEndpoints({ name: 'g', endpoints: [b, c] });
  const group = { name: 'g', endpoints: [b, c], createdAt: expect.any(Number), updatedAt: expect.any(Number) };
  expect([await qstash.urlGroups.get('g'), await qstash.urlGroups.list()]).toEqual([group, [group]]);

  const answers = await qstash.publish({ urlGroup: 'g', deduplicationId: 'd' });
  expect(idsOf(await qstash.publish({ urlGroup: 'g', deduplicationId: 'd' }))).toEqual(idsOf(answers));
  const arrivals = await receiver.received(2);
  expect(arrivals.map((each) => `${each.headers['upstash-topic-name']} ${each.url}`).sort()).toEqual([
    'g /hook/b',
    'g /hook/c',
  ]);
  expect(await qstash.messages.get(answers[1].messageId)).toMatchObject({ urlGroup: 'g', endpointName: 'a' });

  await qstash.urlGroups.removeEndpoints({ name: 'g', endpoints: [{ name: 'a' }] });
  expect(await qstash.publish({ urlGroup: 'g' })).toMatchObject([{ url: b.url }]);
  await qstash.urlGroups.delete('g');
  await expect(qstash.urlGroups.get('g')).rejects.toMatchObject(apiError(404));
});

test('a fan-out has the limits of a batch', async () => {
  const { qstash, url } = await setUp();
  await qstash.urlGroups.addEndpoints({
    name: 'g',
    endpoints: Array.from({ length: 17 }, (_, n) => ({ url: url + n })),
  });
  await expect(qstash.publish({ urlGroup: 'g', body: 'x'.repeat(2 ** 20) })).rejects.toMatchObject(
    apiError(413, '16 MiB'),
  );
});

test("another provider's call is a plain publish, and its answer reaches the callback", async () => {
  const { qstash, system, receiver } = await setUp({ respond: () => ({ status: 200, body: 'answer' }) });
  const hook = await system.receiver();
  const provider = custom({ baseUrl: receiver.url, token: 'theirs' });
  await qstash.publishJSON({ api: { name: 'llm', provider }, body: { model: 'm' }, callback: hook.url });
  expect(JSON.parse((await hook.received())[0].text).body).toBe(btoa('answer'));
  expect(receiver.arrivals).toMatchObject([
    { url: '/v1/chat/completions', headers: { authorization: 'Bearer theirs' } },
  ]);
});

test('what is not supported is refused by name', async () => {
  const { qstash, project, system, url } = await setUp();
  const flowControl = { key: 'k', rate: 1 };
  for (const [call, text] of [
    [() => qstash.publish({ url, headers: { 'Upstash-Workflow-Init': 'true' } }), 'belongs to a workflow'],
    [() => qstash.publish({ api: { name: 'llm' }, callback: url }), 'providers are not'],
    [() => qstash.queue({ queueName: 'q' }).enqueue({ url, flowControl }), 'not both'],
    [() => qstash.urlGroups.addEndpoints({ name: 'g', endpoints: [{ url: 'ftp://127.0.0.1/' }] }), 'endpoints.0.url'],
  ]) {
    await expect(call()).rejects.toMatchObject(apiError(400, text));
  }
  await project.post('/v2/batch', []).set('Upstash-Delay', '1s').expect(400);
  await project.post('/llm/v1/chat/completions', {}).expect(400, /providers are not/);
  await project.post('/v2/batch', '[{').expect(400);
  await project.get('/v2/queues?name=q').expect(400);
  await project.get('/v2/messages/%00').expect(404);
  await project.get('/v2/messages/%zz').expect(404, { error: 'No such message' });
  await supertest(system.url).get('/v2/keys').expect(401);
});
