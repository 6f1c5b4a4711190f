import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { submitUntilAccepted, itemFor } from '../calls.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';
import type { Load } from './load.ts';

const KEYS_PER_BATCH = 20;
const RACES = 2;

/** Upserts that meet the request before them waiting, running and finished. The last must arrive. */
async function upsert(rig: Rig, pauses: number[]): Promise<void> {
  const dedupe_key = randomUUID();
  for (const [index, pause] of pauses.entries()) {
    await sleep(pause);
    await submitUntilAccepted(rig, index, [
      itemFor(rig, { slowMs: 60, replaceable: index < pauses.length - 1 }, { dedupe_key }),
    ]);
  }
}

export const upserts: Load = (rig) => ({
  weight: 80,
  offer: (random) => ({ size: 3, done: upsert(rig, [0, random.below(100), random.below(100)]) }),
});

/** Both api processes upsert the same keys at once, each in its own order, while deliverers write results for them. */
async function race(rig: Rig, random: Random): Promise<void> {
  const keys = Array.from({ length: KEYS_PER_BATCH }, () => randomUUID());
  const isKeyed = random.below(2) === 0;
  const orders = Array.from({ length: RACES * 2 + 1 }, () => random.shuffled(keys));
  function send(api: number, replaceable: boolean): Promise<void> {
    const item = (key: string) =>
      itemFor(rig, { slowMs: 5, replaceable }, { dedupe_key: key, concurrency_key: isKeyed ? key : null });
    return submitUntilAccepted(rig, api, orders.pop()!.map(item));
  }
  for (let round = 0; round < RACES; round++) await Promise.all([send(0, true), send(1, true)]);
  await send(0, false);
}

export const shuffledUpserts: Load = (rig) => ({
  weight: 6,
  offer: (random) => ({ size: KEYS_PER_BATCH * (RACES * 2 + 1), done: race(rig, random) }),
});
