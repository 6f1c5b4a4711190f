import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for `check` to give something truthy, and returns it. A check that throws is tried again too. */
export async function until(check, { timeoutMs = 20_000 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let failure;
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
    if (performance.now() > deadline) throw failure ?? new Error(`Still not true after ${timeoutMs} ms: ${check}`);
    await sleep(15);
  }
}
