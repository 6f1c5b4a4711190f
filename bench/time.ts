import { setTimeout as sleep } from 'node:timers/promises';

/** Unix milliseconds, with a fraction. */
export const now = () => performance.timeOrigin + performance.now();

export async function waitUntil(
  check: () => boolean | Promise<boolean>,
  seconds: number,
  describe: () => string,
): Promise<void> {
  const deadline = now() + seconds * 1000;
  while (!(await check())) {
    if (now() > deadline) throw new Error(`After ${seconds} s: ${describe()}`);
    await sleep(20);
  }
}
