import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { boundHeap } from './bound-heap.ts';

export interface Service {
  close(): Promise<void>;
}

/** npm passes on a Ctrl-C that the terminal has already sent us, so one key press can arrive twice. */
const ECHO_MS = 1000;
const LAST_LINES_MS = 1000;

/** Gives the reader of our output a moment to take the last lines. */
async function flushOutput(): Promise<void> {
  await nextTurn();
  await Promise.race([new Promise((resolve) => process.stdout.write('', resolve)), sleep(LAST_LINES_MS)]);
}

/**
 * Starts a service, and closes it and exits on SIGTERM or SIGINT. Pressing Ctrl-C again stops the wait. A service that
 * takes calls before its start has ended says so with `onServing`.
 */
export async function runUntilSignal(start: (onServing: () => void) => Promise<Service>): Promise<never> {
  boundHeap();
  const signalled = new Promise<undefined>((resolve) => {
    let firstAt: number | undefined;
    const onSignal = (signal: NodeJS.Signals) => {
      firstAt ??= performance.now();
      if (signal === 'SIGINT' && performance.now() - firstAt > ECHO_MS) process.exit(130);
      resolve(undefined);
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });

  let isServing = false;
  const starting = start(() => (isServing = true));
  // A start may be waiting for a database that is down. Until it takes calls, it has nothing to lose.
  const service = await Promise.race([starting, signalled.then(() => (isServing ? starting : undefined))]);
  await signalled;
  await service?.close();
  await flushOutput();
  process.exit(0);
}
