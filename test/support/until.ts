import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for `check` to give something truthy, and returns it. A check that throws is tried again too. */
export async function until(check, { timeoutMs = 60_000 } = {}) {
  const start = performance.now();
  for (;;) {
    let failure;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
    const waitedMs = performance.now() - start;
    if (waitedMs > timeoutMs) throw failure ?? new Error(`Still not true after ${timeoutMs} ms: ${check}`);
    // A long wait checks less often, so that its checks leave the cores to the work that it waits for.
    await sleep(Math.min(10 + waitedMs / 5, 100));
  }
}
