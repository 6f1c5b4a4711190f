import { setTimeout as sleep } from 'node:timers/promises';

/** A timer may fire this early, and its duty must not then run twice in one tick. */
const EARLY_MS = 2;

/** Work on a process timer. One scheduled through BullMQ would die with Redis. */
export interface Duty {
  name: string;
  everyMs: number;
  /** Does one bounded piece. Resolving to true asks for another at once. */
  run(): Promise<boolean | void>;
}

/** Runs each duty now and then over and over, never overlapping itself. The function returned stops them. */
export function startDuties(duties: Duty[], onError: (duty: Duty, error: unknown) => void): () => Promise<void> {
  const stopping = new AbortController();
  const loops = duties.map(async (duty) => {
    const signal = AbortSignal.any([stopping.signal]);
    while (!signal.aborted) {
      const hasMore = await duty.run().catch((error: unknown) => onError(duty, error));
      // On a common grid, so that the process wakes once for all of them.
      const untilNext = Math.ceil(duty.everyMs - ((performance.now() + EARLY_MS) % duty.everyMs)) + EARLY_MS;
      if (hasMore !== true) await sleep(untilNext, undefined, { signal }).catch(() => {});
    }
  });
  return async () => {
    stopping.abort();
    await Promise.all(loops);
  };
}
