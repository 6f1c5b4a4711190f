const FLAGS = ['--max-semi-space-size=16', '--heap-growing-percent=50'];

/**
 * On a large host, Node 24 lets garbage take 200 MB of a busy process, for no gain in speed. The limit can only be set
 * as Node starts, so the process replaces itself, under the same id. A Node too old to do so has the lower limit already.
 */
export function boundHeap(): void {
  const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
  const isChosen = /max[-_]semi[-_]space/.test(`${process.execArgv.join()} ${process.env.NODE_OPTIONS}`);
  // A parent's message channel, such as a cluster manager's, would not survive.
  if (!execve || isChosen || process.channel || process.platform === 'win32') return;
  execve(process.execPath, [process.execPath, ...FLAGS, ...process.execArgv, ...process.argv.slice(1)], process.env);
}
