import { apiError, textsOf, useQstash } from '../support/qstash.ts';
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';

const setUp = useQstash({ deliverers: 2 });

const times = (count, message) => Array.from({ length: count }, () => message);

test('a queue delivers in order, and one that retries blocks those behind it', async () => {
  const { qstash, receiver, url } = await setUp({ respond: ({ index }) => (index === 1 ? 500 : 200) });
  const queue = qstash.queue({ queueName: 'orders' });
  await queue.enqueue({ url, body: '1' });
  for (const body of [2, 3, 4]) await queue.enqueueJSON({ url: `${url}/${body}`, body, retryDelay: '100' });
  expect(textsOf(await receiver.received(5)).join('')).toBe('12234');
  expect(await queue.get()).toMatchObject({ name: 'orders', parallelism: 1, paused: false });
});

test('a queue can be paused, widened, resumed and, once empty, deleted', async () => {
  const release = latch();
  const { qstash, receiver, url } = await setUp({ respond: () => release.then(() => 200) });
  const queue = qstash.queue({ queueName: 'q' });
  await expect(queue.pause()).rejects.toMatchObject(apiError(404));
  await queue.upsert({ parallelism: 3 });
  await queue.pause();
  await qstash.batch(times(5, { url, queueName: 'q' }));
  await qstash.publish({ url, body: 'outside' });
  expect(textsOf(await receiver.received())).toEqual(['outside']);
  const shown = {
    name: 'q',
    parallelism: 3,
    lag: 5,
    paused: true,
    createdAt: expect.any(Number),
    updatedAt: expect.any(Number),
  };
  expect([await queue.get(), await qstash.queue().list()]).toEqual([shown, [shown]]);

  await queue.resume();
  await receiver.received(4);
  expect(await qstash.flowControl.getGlobalParallelism()).toEqual({ parallelismMax: 5000, parallelismCount: 4 });
  release.open();
  await until(async () => (await queue.get()).lag === 0);
  await queue.delete();
  expect([await qstash.queue().list(), receiver.arrivals.length]).toEqual([[], 6]);
});

test('a flow-control key limits parallelism across deliverers, and can be paused', async () => {
  const release = latch();
  const { qstash, receiver, url } = await setUp({ respond: () => release.then(() => 200) });
  const key = 'tenant/é 1/pause';
  await qstash.flowControl.pause(key);
  await qstash.batch(times(5, { url, flowControl: { key, parallelism: 2 } }));
  expect(await qstash.flowControl.get(key)).toMatchObject({ flowControlKey: key, isPaused: true, waitListSize: 5 });
  await qstash.flowControl.resume(key);
  await receiver.received(2);
  expect(await qstash.flowControl.get(key)).toMatchObject({ parallelismMax: 2, parallelismCount: 2, waitListSize: 3 });
  expect(await qstash.queue().list()).toEqual([]);
  release.open();
  await receiver.received(5);
});

test('a rate holds messages back until it is reset', async () => {
  const { qstash, receiver, url } = await setUp();
  await qstash.batch(times(2, { url, flowControl: { key: 'k', rate: 1, period: '1h' } }));
  await receiver.received();
  expect(await qstash.flowControl.get('k')).toMatchObject({
    rateMax: 1,
    rateCount: 1,
    ratePeriod: 3600,
    waitListSize: 1,
  });
  await qstash.flowControl.resetRate('k');
  await receiver.received(2);
});

test('messages set the limits of their key, except those that are pinned', async () => {
  const { qstash, url } = await setUp();
  const limitsAfter = async (parallelism, rate) => {
    await qstash.publish({ url, delay: '1h', flowControl: { key: 'k', parallelism, rate } });
    const info = await qstash.flowControl.get('k');
    return [info.parallelismMax, info.isPinnedParallelism, info.rateMax, info.ratePeriod, info.isPinnedRate];
  };
  expect(await limitsAfter(1, 2)).toEqual([1, false, 2, 1, false]);
  await qstash.flowControl.pin('k', { parallelism: 7 });
  expect(await limitsAfter(3, 4)).toEqual([7, true, 4, 1, false]);
  await qstash.flowControl.pin('k', { rate: 9, period: 60 });
  expect(await limitsAfter(5, 6)).toEqual([7, true, 9, 60, true]);
  await qstash.flowControl.unpin('k', { parallelism: true });
  expect(await limitsAfter(5, 6)).toEqual([5, false, 9, 60, true]);
  await qstash.flowControl.unpin('k', { rate: true });
  expect(await limitsAfter(8)).toEqual([8, false, 0, 0, false]);
});

test('a callback can have a flow-control key of its own', async () => {
  const { qstash, receiver, url } = await setUp();
  await qstash.flowControl.pause('slow');
  const headers = {
    'Upstash-Callback-Flow-Control-Key': 'slow',
    'Upstash-Callback-Flow-Control-Value': 'parallelism=1',
  };
  await qstash.publish({ url, callback: url, headers });
  await until(async () => (await qstash.flowControl.get('slow')).waitListSize === 1);
  expect([receiver.arrivals.length, (await qstash.flowControl.get('slow')).parallelismMax]).toEqual([1, 1]);
});
