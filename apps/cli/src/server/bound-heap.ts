import { setFlagsFromString } from 'node:v8';

const YOUNG_HEAP = '--max-semi-space-size=16';

/**
 * On a large host, Node 24 lets young garbage take 128 MB. That limit can only be set as Node starts, so the process
 * replaces itself, under the same id. A Node too old to do so has the lower limit already.
 */
function restartWithSmallYoungHeap(): void {
  const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
  const isChosen = /max[-_]semi[-_]space/.test(`${process.execArgv.join()} ${process.env.NODE_OPTIONS}`);
  // A parent's message channel, such as a cluster manager's, would not survive.
  if (!execve || isChosen || process.channel || process.platform === 'win32') return;
  execve(process.execPath, [process.execPath, YOUNG_HEAP, ...process.execArgv, ...process.argv.slice(1)], process.env);
}

/** Keeps a server process near 200 MB at full speed. Left alone, V8 takes a third more on a large host. */
export function boundHeap(): void {
  restartWithSmallYoungHeap();
  setFlagsFromString('--heap-growing-percent=100');
  // After a burst, V8 would allocate requests straight in the old heap, which adds a tenth to a delivery's cost.
  setFlagsFromString('--no-allocation-site-pretenuring');
}
