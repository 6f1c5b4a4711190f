import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface LocalServerOptions {
  /** Holds the server's data, password and log. Created if missing. */
  dir: string;
  /** The data will be deleted afterwards, so it need not reach the disk. */
  throwaway?: boolean;
  /** Is told of slow steps, such as a download. */
  onProgress?: (line: string) => void;
  /** Is called if the server ends without being asked to. */
  onUnexpectedExit?: (error: Error) => void;
}

export interface ServerProcess {
  /** Shuts down in good order. Does nothing if the server is down. */
  stop(): Promise<void>;
  /** Kills the server with no chance to clean up. */
  crash(): Promise<void>;
  /** Stops the server if it is up, then starts it on the same port and data. */
  restart(): Promise<void>;
}

export interface LocalServer extends ServerProcess {
  /** Includes the password. */
  url: string;
  port: number;
}

interface Launch extends Pick<LocalServerOptions, 'onUnexpectedExit'> {
  title: string;
  logFile: string;
  /** Must detach the server, or Ctrl-C would reach it before its clients have finished. */
  spawnServer: (logDescriptor: number) => ChildProcess;
}

const READY = /ready to accept (read-only )?connections/i;
const PREDECESSOR_STILL_ENDING = /already exists|still in use|already in use/i;
const PREDECESSOR_TIMEOUT_MS = 15_000;
const READY_TIMEOUT_MS = 300_000;
/** Both Postgres and Redis take this as: drop the clients, save and exit. */
const STOP_SIGNAL = 'SIGINT';

const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

/** Stops `server` when this process ends in any way, even by SIGKILL, which closes the pipe that the shell reads. */
function tieToThisProcess(server: ChildProcess): void {
  const watcher = spawn('/bin/sh', ['-c', 'read -r _ || kill -s INT "$0"', String(server.pid)], {
    detached: true,
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  server.once('exit', () => watcher.kill());
}

/** Starts a server and resolves once it takes connections. */
export async function startServerProcess(launch: Launch): Promise<ServerProcess> {
  const { title, logFile } = launch;
  const readLog = () => readFileSync(logFile, 'utf8');
  let current: ChildProcess | undefined;

  async function spawnWithFreshLog(): Promise<ChildProcess> {
    rmSync(logFile, { force: true });
    const log = openSync(logFile, 'a', 0o600);
    const child = launch.spawnServer(log);
    closeSync(log);
    await once(child, 'spawn');
    tieToThisProcess(child);
    return child;
  }

  async function start(): Promise<void> {
    const began = performance.now();
    for (;;) {
      const child = await spawnWithFreshLog();
      while (isRunning(child) && !READY.test(readLog())) {
        if (performance.now() - began > READY_TIMEOUT_MS) child.kill('SIGKILL');
        await sleep(20);
      }
      if (isRunning(child)) {
        current = child.once('exit', () => {
          if (current === child) launch.onUnexpectedExit?.(new Error(`${title} stopped unexpectedly. See ${logFile}`));
        });
        return;
      }
      if (!PREDECESSOR_STILL_ENDING.test(readLog()) || performance.now() - began > PREDECESSOR_TIMEOUT_MS) {
        throw new Error(`${title} did not start:\n${readLog().trim().split('\n').slice(-5).join('\n')}`);
      }
      await sleep(200);
    }
  }

  async function end(signal: NodeJS.Signals): Promise<void> {
    const child = current;
    current = undefined;
    if (!child || !isRunning(child)) return;
    child.kill(signal);
    await once(child, 'exit');
  }

  await start();
  return { stop: () => end(STOP_SIGNAL), crash: () => end('SIGKILL'), restart: () => end(STOP_SIGNAL).then(start) };
}
