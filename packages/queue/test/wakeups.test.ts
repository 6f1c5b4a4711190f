import { randomUUID } from 'node:crypto';
import { Broker } from '@sendwell/queue/broker';
import { QUEUES } from '@sendwell/queue/names';
import { workDue } from '@sendwell/queue/wakeups';
import { until } from '../../../test/support/until.ts';

test('wake-ups that have piled up are taken together, and none is lost', async () => {
  const broker = new Broker(process.env.TEST_REDIS_URL, randomUUID(), console);
  try {
    await broker.connect();
    const queue = broker.queue(QUEUES.due);
    await queue.addBulk(Array.from({ length: 250 }, (_, n) => ({ name: 'due', data: { lanes: [{ origin: n }] } })));
    const woken = new Set();
    workDue(broker, ({ lanes }) => woken.add(lanes[0].origin));
    await until(async () => woken.size === 250 && (await queue.count()) === 0);
    // These jobs are kept if the worker has taken them one by one.
    expect(await queue.getCompletedCount()).toBeLessThan(10);
  } finally {
    await broker.close();
  }
});
