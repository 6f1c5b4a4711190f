import { randomUUID } from 'node:crypto';
import { submitUntilAccepted, type Item, itemFor, submit } from '../calls.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';
import type { Load } from './load.ts';

function mixedItem(rig: Rig, random: Random): Item {
  const draw = random.below(100);
  // In a busy queue the next wake-up makes up for a lost one. In a quiet queue only the sweep can.
  if (draw >= 45 && draw < 55) return itemFor(rig, {}, { queue: `quiet-${random.below(1000)}` });
  if (draw < 55) return itemFor(rig, { slowMs: draw < 10 ? random.below(300) : 0 });
  if (draw < 75) {
    const delayMs = 100 + random.below(4000);
    const notBefore = Date.now() + delayMs;
    return itemFor(
      rig,
      { notBefore },
      draw % 2 ? { delay: `${delayMs}ms` } : { scheduled_at: new Date(notBefore + rig.clock.offsetMs).toISOString() },
    );
  }
  const backoff = { initial_ms: 100, max_ms: 200 };
  if (draw < 88) return itemFor(rig, { failures: 1 + random.below(2) }, { backoff });
  const key = `key-${random.below(100)}`;
  return itemFor(
    rig,
    { limit: { name: key, atOnce: 1 }, slowMs: 10, failures: draw === 99 ? 1 : 0 },
    { concurrency_key: key, backoff },
  );
}

/** Plain, slow, delayed, retrying and keyed requests, singly and in batches, with and without an idempotency key. */
export const requests: Load = (rig) => ({
  weight: 830,
  offer(random) {
    const [draw, api] = [random.below(100), random.below(2)];
    const items = Array.from({ length: random.below(4) === 0 ? 20 : 1 }, () => mixedItem(rig, random));
    if (draw < 45) return { size: items.length, done: submit(rig, api, items) };
    const key = randomUUID();
    // Some calls go to both api processes at once, as from a client that has given up on the first.
    const apis = draw < 56 ? [0, 1] : [api];
    return { size: items.length, done: Promise.all(apis.map((each) => submitUntilAccepted(rig, each, items, key))) };
  },
});
