import { scaled, type Suite, withCluster } from '../harness.ts';
import { startSink } from '../sink.ts';
import { slowResponder } from './measure.ts';

const JITTER_MS = 25;
const CUSTOMERS = 50;

function fullestWindow(times: number[], windowMs: number): number {
  let [first, most] = [0, 0];
  times.forEach((at, index) => {
    while (at - times[first]! >= windowMs) first++;
    most = Math.max(most, index - first + 1);
  });
  return most;
}

/** How many paths came before an earlier one of the same customer. */
function outOfOrder(paths: Iterable<string>): number {
  const latest = new Map<number, number>();
  return [...paths].filter((path) => {
    const index = Number(path.slice(1));
    const previous = latest.get(index % CUSTOMERS) ?? -1;
    latest.set(index % CUSTOMERS, index);
    return index < previous;
  }).length;
}

export const rates: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 3 }, async ({ client }) => {
    const seconds = Math.max(5, scaled(30, scale));
    for (const [limit, ordered] of [
      [10, true],
      [100, true],
      [500, false],
    ] as const) {
      const [sink, queue, count] = [await startSink(), `rate-${limit}`, limit * seconds];
      await client.call('PUT', `/v1/queues/${queue}`, { rate: { limit, period_seconds: 1 }, ordered });
      await client.call('POST', `/v1/queues/${queue}/pause`);
      const keyOf = (index: number) => (ordered ? `customer-${index % CUSTOMERS}` : null);
      const request = (index: number) => ({ url: `${sink.url}/${index}`, queue, concurrency_key: keyOf(index) });
      await client.sendAll(count, request, { width: 1 });
      await client.call('POST', `/v1/queues/${queue}/resume`);
      const ended = await sink.received(count);
      sink.close();

      const times = [...sink.arrivals.values()];
      const name = `${limit} a second${ordered ? ', in order' : ''}`;
      report(`${name}: most in any 1,000 ms`, fullestWindow(times, 1000), 'requests');
      report(`${name}: most in any ${1000 - JITTER_MS} ms`, fullestWindow(times, 1000 - JITTER_MS), 'requests');
      report(`${name}: rate used`, ((count - 1) / limit / (ended - times[0]!)) * 1000 * 100, '%');
      if (ordered) report(`${name}: out of order`, outOfOrder(sink.arrivals.keys()), 'requests');
    }
  });

export const parallelism: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 3 }, async ({ client }) => {
    const [responder, count] = [slowResponder(20), Math.max(200, scaled(5000, scale))];
    const sink = await startSink(responder);
    await client.call('PUT', '/v1/queues/default', { parallelism: 20 });
    await client.sendAll(count, (index) => ({ url: `${sink.url}/${index}` }));
    await sink.received(count);
    sink.close();
    report('parallelism 20: most at once', responder.peak, 'requests');
  });
