import { readFileSync } from 'node:fs';
import { chown, copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isRoot } from '@sendwell/cli/local/folders';
import { createData, NOBODY, POSTGRES, startPostgres } from '@sendwell/cli/local/postgres';
import { findProgram } from '@sendwell/cli/local/programs';
import type { LocalServer } from '@sendwell/cli/local/server-process';
import pg from 'pg';
import { startProxy } from './proxy.ts';

type Host = LocalServer & { dir: string };

const startHost = async (dir: string): Promise<Host> => ({ ...(await startPostgres({ dir })), dir });

async function startStandbyOf(primary: Host, dir: string, slot: string): Promise<Host> {
  await mkdir(dir, { mode: 0o700 });
  if (isRoot()) await chown(dir, NOBODY, NOBODY);
  await copyFile(join(primary.dir, 'password'), join(dir, 'password'));
  await createData(dir, await findProgram(POSTGRES), 'pg_basebackup', (base) => [
    `--pgdata=${base}/data`,
    `--dbname=${primary.url}`,
    `--slot=${slot}`,
    '--create-slot',
    '--write-recovery-conf',
    '--checkpoint=fast',
    '--no-manifest',
    '--no-sync',
  ]);
  return startHost(dir);
}

async function promote({ url }: Host): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query<{ done: boolean }>('SELECT pg_promote() AS done').finally(() => client.end());
  if (!rows[0]!.done) throw new Error('The standby was not promoted within a minute');
}

/** Read from the log, because a crash resets Postgres's statistics. Sendwell's retries would hide them otherwise. */
const deadlocksOf = ({ dir }: Host) =>
  readFileSync(join(dir, 'log'), 'utf8').split('ERROR:  deadlock detected').length - 1;

/** The rig's Postgres. Its addresses stay the same when a standby takes its place. */
export async function startPrimary(dir: string) {
  let primary = await startHost(join(dir, 'postgres'));
  let standby: Host | undefined;
  let standbys = 0;
  /** Each start begins a new log. */
  let earlierDeadlocks = 0;
  const [proxy, ownProxy] = [await startProxy(primary.url), await startProxy(primary.url)];

  return {
    /** For Sendwell's processes. */
    proxy,
    /** For the rig itself. */
    url: ownProxy.url,
    deadlocks: () => earlierDeadlocks + deadlocksOf(primary),
    crash: () => primary.crash(),
    /** Backends outlive a killed postmaster by a moment. Those of a lost host answer nobody. */
    async loseHost(): Promise<void> {
      const crashed = primary.crash();
      proxy.cut();
      await crashed;
    },
    async restart(): Promise<void> {
      earlierDeadlocks += deadlocksOf(primary);
      await primary.restart();
    },
    async startStandby(): Promise<void> {
      await standby?.stop();
      standbys++;
      standby = await startStandbyOf(primary, join(dir, `postgres-${standbys}`), `standby_${standbys}`);
    },
    /** Call it once the primary is dead. Its data is deleted, and its log is kept. */
    async promoteStandby(): Promise<void> {
      const former = primary;
      await promote(standby!);
      earlierDeadlocks += deadlocksOf(former);
      [primary, standby] = [standby!, undefined];
      for (const each of [proxy, ownProxy]) each.pointAt(primary.url);
      await rm(join(former.dir, 'data'), { recursive: true, maxRetries: 5 });
    },
    async stop(): Promise<void> {
      for (const each of [proxy, ownProxy]) each.close();
      await primary.stop();
      await standby?.stop();
    },
  };
}
