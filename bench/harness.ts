import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '@sendwell/cli/local/free-port';
import { startStores } from '@sendwell/cli/local/stores';
import { Redis } from 'ioredis';
import pg from 'pg';
import { Client } from './client.ts';
import { cpuMs, type Server, spawnServer } from './processes.ts';

/** Prints one figure. */
export type Report = (name: string, value: number, unit: string) => void;

/** What each suite's file exports by default. `scale` shrinks or grows its sizes. */
export type Suite = (options: { report: Report; scale: number }) => Promise<void>;

/** A suite whose parts can also be run singly, as `suite/part`. */
export const suiteOf = (parts: Record<string, Suite>) =>
  Object.assign<Suite, { parts: typeof parts }>(
    async (options) => {
      for (const part of Object.values(parts)) await part(options);
    },
    { parts },
  );

export const scaled = (count: number, scale: number) => Math.ceil(count * scale);

export const figure = (count: number) => count.toLocaleString('en-US');

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;

/** The median time of some runs, in milliseconds. */
export async function medianMs(runs: number, task: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) {
    const began = performance.now();
    await task();
    times.push(performance.now() - began);
  }
  return percentile(times, 0.5);
}

/** The settings of a new installation that may deliver to loopback. */
export const newInstallationEnv = () => ({
  SENDWELL_API_KEY: randomBytes(24).toString('hex'),
  SENDWELL_ADMIN_TOKEN: randomBytes(24).toString('hex'),
  SENDWELL_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
  SENDWELL_ALLOW_DESTINATIONS: '127.0.0.0/8',
});

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

async function startCluster({
  deliverers: count = 1,
  env: overrides = {},
  proxyPostgres,
  command,
}: {
  deliverers?: number;
  env?: NodeJS.ProcessEnv;
  /** Runs in place of `sendwell`. */
  command?: string[];
  /** Starts a proxy through which the api and the deliverers reach Postgres. */
  proxyPostgres?: (url: string) => Promise<{ url: string; close: () => unknown }>;
}) {
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-bench-'));
  const stores = await startStores({ dir });
  const proxy = await proxyPostgres?.(stores.postgres.url);
  const port = await freePort();
  const env = {
    ...newInstallationEnv(),
    DATABASE_URL: proxy?.url ?? stores.postgres.url,
    REDIS_URL: stores.redis.url,
    PORT: String(port),
    HAND_OVER_PORT: String(await freePort()),
    ...overrides,
  };
  const url = `http://127.0.0.1:${port}`;
  const api = await spawnServer('api', env, command);
  const moreApis: Server[] = [];
  /** Gives its URL. */
  async function addApi(): Promise<string> {
    const PORT = String(await freePort());
    moreApis.push(await spawnServer('api', { ...env, PORT }));
    return `http://127.0.0.1:${PORT}`;
  }
  const deliverers: Server[] = [];
  const addDeliverer = async (more?: NodeJS.ProcessEnv) =>
    deliverers[deliverers.push(await spawnServer('deliverer', { ...env, ...more }, command)) - 1]!;
  await Promise.all(Array.from({ length: count }, () => addDeliverer()));
  const pool = new pg.Pool({ connectionString: stores.postgres.url, max: 2 }).on('error', () => {});
  const redis = new Redis(env.REDIS_URL);
  const redisInfo = async (field: string) => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(await redis.info())![1]);
  const redisPid = await redisInfo('process_id');
  const postgresPid = Number.parseInt(readFileSync(join(dir, 'postgres/data/postmaster.pid'), 'utf8'));
  const [client, admin] = [new Client(url, env.SENDWELL_API_KEY), new Client(url, env.SENDWELL_ADMIN_TOKEN)];

  const cpu = () => ({
    api: cpuMs(api.pid),
    deliverers: deliverers.reduce((sum, each) => sum + cpuMs(each.pid), 0),
    postgres: cpuMs(postgresPid),
    redis: cpuMs(redisPid),
  });

  /** Processor milliseconds that each part spent while `task` ran. */
  async function cpuDuring(task: () => Promise<unknown>) {
    const before = cpu();
    await task();
    const after = cpu();
    const spent = (part: keyof typeof before) => after[part] - before[part];
    return { api: spent('api'), deliverers: spent('deliverers'), postgres: spent('postgres'), redis: spent('redis') };
  }

  return {
    url,
    env,
    stores,
    api,
    deliverers,
    client,
    admin,
    addApi,
    addDeliverer,
    cpuDuring,
    sql: async <Row>(text: string, values?: unknown[]) => (await pool.query(text, values)).rows as Row[],
    redisMegabytes: async () => (await redisInfo('used_memory')) / 2 ** 20,
    /** The share of one core, in percent, that all four parts use together while nothing is asked of them. */
    async idlePercent(seconds = 20): Promise<number> {
      const spent = Object.values(await cpuDuring(() => sleep(seconds * 1000)));
      return spent.reduce((sum, ms) => sum + ms, 0) / seconds / 10;
    },
    async stop(): Promise<void> {
      redis.disconnect();
      await Promise.all([
        client.close(),
        admin.close(),
        pool.end(),
        ...[api, ...moreApis, ...deliverers].map((server) => server.stop()),
      ]);
      proxy?.close();
      await stores.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** Runs `use` against real processes with default settings, on a new Postgres and Redis with durable commits. */
export async function withCluster<Result>(
  options: Parameters<typeof startCluster>[0],
  use: (cluster: Cluster) => Promise<Result>,
): Promise<Result> {
  const cluster = await startCluster(options);
  try {
    return await use(cluster);
  } finally {
    await cluster.stop();
  }
}
