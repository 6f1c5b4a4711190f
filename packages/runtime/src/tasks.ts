import { setTimeout as sleep } from 'node:timers/promises';

/** A timer may fire this early, and its task must not then run twice in one tick. */
const EARLY_MS = 2;

/** Does one bounded piece of work. Resolving to true asks for another turn without waiting for the next tick. */
export type Step = () => Promise<boolean | void>;

/** A task runs on a process timer. One scheduled through BullMQ would die with Redis. */
export interface Task {
  everyMs: number;
  /** They take turns, so one that fails or has much to do stops no other. One that can be slow needs a task of its own. */
  steps: Record<string, Step>;
}

/** Ticks lie on a common grid, so that the process wakes once for all tasks. */
const tickOf = (everyMs: number) => Math.floor((performance.now() + EARLY_MS) / everyMs);

/** A step that is needed less often than its task runs. */
export function onlyEvery(everyMs: number, step: Step): Step {
  let doneIn: number | undefined;
  return async () => {
    const tick = tickOf(everyMs);
    if (tick === doneIn) return false;
    doneIn = tick;
    if ((await step()) === true) doneIn = undefined;
    return doneIn === undefined;
  };
}

/** Runs each task now and then at each tick, never overlapping itself. The function returned stops them. */
export function startTasks(tasks: Task[], onError: (step: string, error: unknown) => void): () => Promise<void> {
  const stopping = new AbortController();
  const loops = tasks.map(async ({ everyMs, steps }) => {
    const signal = AbortSignal.any([stopping.signal]);
    const done = new Set<string>();
    while (!signal.aborted) {
      const tick = tickOf(everyMs);
      for (const [name, step] of Object.entries(steps)) {
        if (done.has(name) || signal.aborted) continue;
        if ((await step().catch((error: unknown) => onError(name, error))) !== true) done.add(name);
      }
      if (done.size === Object.keys(steps).length) {
        const untilNext = Math.ceil((tickOf(everyMs) + 1) * everyMs - performance.now());
        await sleep(untilNext, undefined, { signal }).catch(() => {});
      }
      if (tickOf(everyMs) !== tick) done.clear();
    }
  });
  return async () => {
    stopping.abort();
    await Promise.all(loops);
  };
}
