import { spawn } from 'node:child_process';
import { mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { freePort, LOOPBACK } from './free-port.ts';
import { keptSecret } from './kept-secret.ts';
import { findProgram, type Program } from './programs.ts';
import { type LocalServer, type LocalServerOptions, startServerProcess } from './server-process.ts';

const REDIS: Program = {
  title: 'Redis',
  executable: 'redis-server',
  // Debian's redis-server is a link to a program in redis-tools.
  packages: { 'apt-get': 'redis-server redis-tools', dnf: 'redis', apk: 'redis', pacman: 'valkey', brew: 'redis' },
};

export interface LocalRedis extends LocalServer {
  /** Like `restart`, but everything that Redis held is lost. */
  restartEmpty(): Promise<void>;
}

/** Starts a private Redis: on loopback, behind a generated password. */
export async function startRedis(options: LocalServerOptions): Promise<LocalRedis> {
  const { throwaway = false, onProgress, onUnexpectedExit } = options;
  const dir = resolve(options.dir);
  const data = join(dir, 'data');
  const { path, env } = await findProgram(REDIS, onProgress);

  await mkdir(data, { recursive: true, mode: 0o700 });
  const password = await keptSecret(join(dir, 'password'));
  const port = await freePort();
  const config = [
    `bind ${LOOPBACK}`,
    `port ${port}`,
    `requirepass ${password}`,
    'maxmemory-policy noeviction',
    'databases 1024',
    'save ""',
    'appendonly yes',
    `appendfsync ${throwaway ? 'no' : 'everysec'}`,
  ];
  const server = await startServerProcess({
    title: REDIS.title,
    logFile: join(dir, 'log'),
    spawnServer(log) {
      // The configuration goes by standard input, because every local user can read a command line.
      const child = spawn(path, ['-'], { cwd: data, env, detached: true, stdio: ['pipe', log, log] });
      // A broken pipe means that Redis has exited, and its log says why.
      child.stdin?.on('error', () => {}).end(`${config.join('\n')}\n`);
      return child;
    },
    onUnexpectedExit,
  });

  async function restartEmpty(): Promise<void> {
    await server.stop();
    await rm(data, { recursive: true });
    await mkdir(data, { mode: 0o700 });
    await server.restart();
  }
  return { ...server, restartEmpty, port, url: `redis://:${password}@${LOOPBACK}:${port}` };
}
