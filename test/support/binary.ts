import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';
import { until } from './until.ts';

/** Runs the built `sendwell` with only these settings. `exited` gives the exit code once all output has been read. */
export function spawnSendwell(args, env = {}) {
  const { PATH, HOME, XDG_CACHE_HOME } = process.env;
  const child = spawn(process.execPath, [join(packageRoot(), 'dist/sendwell.js'), ...args], {
    env: { PATH, HOME, XDG_CACHE_HOME, ...env },
  });
  const run = {
    child,
    stdout: '',
    stderr: '',
    exited: once(child, 'close').then(([code]) => code),
    /** Waits for standard output to match, and gives the match. */
    prints: (pattern) =>
      until(() => {
        const match = run.stdout.match(pattern);
        if (!match) throw new Error(`${pattern} is not in:\n${run.stdout}${run.stderr}`);
        return match;
      }),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return run.exited;
    },
  };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (run[name] += text));
  return run;
}
