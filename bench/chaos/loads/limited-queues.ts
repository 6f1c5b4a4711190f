import { inParallel } from '../../client.ts';
import { submitUntilAccepted, type Item, itemFor } from '../calls.ts';
import type { Entry } from '../ledger.ts';
import type { Random } from '../random.ts';
import type { Load } from './load.ts';

const QUEUES_OF_A_KIND = 100;
const BATCH = 16;
const BACKOFF = { initial_ms: 100, max_ms: 200 };

const numbered = <Queue>(make: (index: number) => Queue) =>
  Array.from({ length: QUEUES_OF_A_KIND }, (_, index) => make(index));

const failuresFor = (random: Random) => Number(random.below(20) === 0);

/** Bursts into queues that have a parallelism, a rate or an order. The ledger checks each limit at the receiver. */
export const limitedQueues: Load = async (rig) => {
  const parallel = numbered((index) => ({ name: `parallel-${index}`, atOnce: 1 + (index % 4) }));
  const rated = numbered((index) => ({ queue: `rated-${index}`, perSecond: 5 + (index % 6) }));
  const ordered = numbered((index) => `ordered-${index}`);
  const settings = [
    ...parallel.map(({ name, atOnce }) => [name, { parallelism: atOnce }] as const),
    ...rated.map(({ queue, perSecond }) => [queue, { rate: { limit: perSecond, period_seconds: 1 } }] as const),
    ...ordered.map((name) => [name, { ordered: true }] as const),
  ];
  await inParallel(8, settings.length, (index) =>
    rig.apis[0]!.client.call('PUT', `/v1/queues/${settings[index]![0]}`, settings[index]![1]),
  );

  /** The last acknowledged request of each key, and of each queue's requests without one. */
  const latest = new Map<string, Entry>();

  async function sendInOrder(random: Random, index: number, api: number): Promise<void> {
    const queue = ordered[index]!;
    const concurrency_key = random.below(2) ? `${queue}-key-${random.below(2)}` : null;
    const limit = { name: concurrency_key ?? queue, atOnce: 1 };
    let follows = latest.get(limit.name);
    const items = Array.from({ length: BATCH }, () => {
      const expectation = { limit, follows, slowMs: 2, failures: failuresFor(random) };
      const item = itemFor(rig, expectation, { queue, concurrency_key, backoff: BACKOFF });
      follows = item.entry;
      return item;
    });
    await submitUntilAccepted(rig, api, items);
    latest.set(limit.name, follows!);
  }

  function limitedItem(random: Random, index: number, hasRate: boolean): Item {
    const [limit, rate, failures] = [parallel[index]!, rated[index]!, failuresFor(random)];
    return hasRate
      ? itemFor(rig, { rate, failures }, { queue: rate.queue, backoff: BACKOFF })
      : itemFor(rig, { limit, failures, slowMs: 30 }, { queue: limit.name, backoff: BACKOFF });
  }

  return {
    weight: 45,
    offer(random) {
      const [kind, index, api] = [random.below(3), random.below(QUEUES_OF_A_KIND), random.below(2)];
      if (kind === 0) return { size: BATCH, done: sendInOrder(random, index, api) };
      const items = Array.from({ length: BATCH }, () => limitedItem(random, index, kind === 1));
      return { size: BATCH, done: submitUntilAccepted(rig, api, items) };
    },
  };
};
