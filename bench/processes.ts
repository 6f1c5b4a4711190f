import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';

export const BINARY = join(packageRoot(), 'dist/sendwell.js');

export interface Server {
  child: ChildProcess;
  pid: number;
  /** From the spawn to its "ready" line. */
  readyMs: number;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** Starts `sendwell api` or `sendwell deliverer`, and resolves when it says that it is ready. Its log is read and dropped. */
export async function spawnServer(
  role: 'api' | 'deliverer',
  env: NodeJS.ProcessEnv,
  command = [BINARY],
): Promise<Server> {
  const began = performance.now();
  const child = spawn(process.execPath, [...command, role], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill).setMaxListeners(0);
  const exited = once(child, 'exit').then(() => void process.off('exit', kill));
  await new Promise((resolve, reject) => {
    const watch = (chunk: Buffer) => chunk.includes('is ready') && resolve(child.stdout.off('data', watch).resume());
    child.stdout.on('data', watch);
    void exited.then(() => reject(new Error(`The ${role} ended before it was ready`)));
  });
  const stop = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), exited);
  return { child, pid: child.pid!, readyMs: performance.now() - began, stop };
}

const MS_PER_TICK = 10;

function statOf(pid: number | string): string[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  } catch {
    return [];
  }
}

const ticksOf = (stat: string[]) => stat.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);

/** Processor time of a process and its children, living and ended. Linux only. */
export function cpuMs(pid: number): number {
  const children = readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .map(statOf)
    .filter((stat) => stat[1] === String(pid));
  return [statOf(pid), ...children].reduce((sum, stat) => sum + ticksOf(stat), 0) * MS_PER_TICK;
}

/** The most resident memory that the process has ever had. Linux only. */
export const peakMegabytes = (pid: number) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
