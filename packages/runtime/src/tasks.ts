import { setTimeout as sleep } from 'node:timers/promises';

/** A timer may fire this early, and its task must not then run twice in one tick. */
const EARLY_MS = 2;

/** A maintenance task runs on a process timer. One scheduled through BullMQ would die with Redis. */
export interface Task {
  name: string;
  everyMs: number;
  /** It writes what has gathered in memory, so it runs once more when the process stops. */
  runsAtStop?: boolean;
  /** Does one bounded piece. Resolving to true asks for another at once. */
  run(): Promise<boolean | void>;
}

/** Runs each task now and then over and over, never overlapping itself. The function returned stops them. */
export function startTasks(tasks: Task[], onError: (task: Task, error: unknown) => void): () => Promise<void> {
  const stopping = new AbortController();
  const loops = tasks.map(async (task) => {
    const signal = AbortSignal.any([stopping.signal]);
    while (!signal.aborted) {
      const hasMore = await task.run().catch((error: unknown) => onError(task, error));
      // On a common grid, so that the process wakes once for all of them.
      const untilNext = Math.ceil(task.everyMs - ((performance.now() + EARLY_MS) % task.everyMs)) + EARLY_MS;
      if (hasMore !== true) await sleep(untilNext, undefined, { signal }).catch(() => {});
    }
  });
  return async () => {
    stopping.abort();
    await Promise.all(loops);
  };
}
