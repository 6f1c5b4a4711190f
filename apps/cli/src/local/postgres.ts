import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { chown, mkdir, readFile, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { isRoot } from './folders.ts';
import { freePort, LOOPBACK, probePort } from './free-port.ts';
import { keptSecret } from './kept-secret.ts';
import { entriesOf, findProgram, type FoundProgram, type Program, siblingOf } from './programs.ts';
import { type LocalServer, type LocalServerOptions, startServerProcess } from './server-process.ts';

export const POSTGRES: Program = {
  title: 'Postgres',
  executable: 'postgres',
  foldersUnder: (root) =>
    ['usr/lib/postgresql', 'opt/homebrew/opt', 'usr/local/opt']
      .flatMap((folder) => entriesOf(join(root, folder)))
      .filter((folder) => folder.includes('postgresql'))
      .map((folder) => join(folder, 'bin')),
  packages: {
    'apt-get': 'postgresql',
    dnf: 'postgresql-server',
    apk: 'postgresql',
    pacman: 'postgresql',
    brew: 'postgresql@17',
  },
};

const USER = 'sendwell';
/** Postgres refuses to run as root, so root runs it as this user and group. */
export const NOBODY = 65_534;

const SETTINGS = {
  listen_addresses: LOOPBACK,
  unix_socket_directories: '',
  max_connections: 300,
  shared_buffers: '256MB',
  max_wal_size: '4GB',
  timezone: 'UTC',
};

/**
 * Runs a Postgres program on the files in `dir`. Under root, a parent of `dir` may be closed to `nobody`, as root's
 * home is. So the program inherits `dir` as an open descriptor, and `args` is given a path that starts from there.
 */
function spawnIn(
  dir: string,
  program: FoundProgram,
  args: (dir: string) => string[],
  output: number | 'pipe',
): ChildProcess {
  const descriptor = openSync(dir, 'r');
  try {
    return spawn(program.path, args(isRoot() && process.platform === 'linux' ? '/proc/self/fd/3' : dir), {
      cwd: '/',
      env: program.env,
      detached: true,
      stdio: ['ignore', 'ignore', output, descriptor],
      ...(isRoot() && { uid: NOBODY, gid: NOBODY }),
    });
  } finally {
    closeSync(descriptor);
  }
}

/** Runs one of the programs that come with Postgres, to make the data in `dir`. */
export async function createData(dir: string, postgres: FoundProgram, name: string, args: (dir: string) => string[]) {
  const child = spawnIn(dir, { ...postgres, path: siblingOf(postgres, name) }, args, 'pipe');
  const [complaint] = await Promise.all([text(child.stderr!), once(child, 'exit')]);
  if (child.exitCode !== 0) throw new Error(`Postgres could not create its data in ${dir}:\n${complaint.trim()}`);
}

/** Builds the cluster under another name first, so that an interrupted start leaves no half-made one in use. */
async function createCluster(dir: string, postgres: FoundProgram, throwaway: boolean): Promise<void> {
  const draft = `draft-${process.pid}`;
  for (const entry of entriesOf(dir)) {
    if (entry.startsWith(join(dir, 'draft-'))) await rm(entry, { recursive: true, force: true, maxRetries: 5 });
  }
  const args = (base: string) => [
    `--pgdata=${base}/${draft}`,
    `--pwfile=${base}/password`,
    `--username=${USER}`,
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--locale=C',
    ...(throwaway ? ['--no-sync'] : []),
  ];
  await createData(dir, postgres, 'initdb', args);
  await rename(join(dir, draft), join(dir, 'data'));
}

/**
 * Postgres trusts its lock file while any process has that id, which after a reboot may be an unrelated one.
 * A server that is really there still holds the port that the file names.
 */
async function removeStaleLock(lockFile: string): Promise<void> {
  const [, , , port = 0] = (await readFile(lockFile, 'utf8').catch(() => '')).split('\n');
  await probePort(Number(port)).then(
    () => rm(lockFile, { force: true }),
    () => {},
  );
}

/** Starts a private Postgres: on loopback, behind a generated password. Its URL is a superuser's. */
export async function startPostgres(options: LocalServerOptions): Promise<LocalServer> {
  const { throwaway = false, onProgress, onUnexpectedExit } = options;
  const dir = resolve(options.dir);
  const postgres = await findProgram(POSTGRES, onProgress);

  await mkdir(dir, { recursive: true, mode: 0o700 });
  const password = await keptSecret(join(dir, 'password'));
  if (isRoot()) for (const path of [dir, join(dir, 'password')]) await chown(path, NOBODY, NOBODY);
  if (!existsSync(join(dir, 'data'))) await createCluster(dir, postgres, throwaway);
  await removeStaleLock(join(dir, 'data/postmaster.pid'));

  const port = await freePort();
  const flags = Object.entries({ ...SETTINGS, port, fsync: !throwaway }).map(([name, value]) => `--${name}=${value}`);
  const server = await startServerProcess({
    title: POSTGRES.title,
    logFile: join(dir, 'log'),
    spawnServer: (log) => spawnIn(dir, postgres, (base) => ['-D', `${base}/data`, ...flags], log),
    onUnexpectedExit,
  });
  return { ...server, port, url: `postgresql://${USER}:${password}@${LOOPBACK}:${port}/postgres` };
}
