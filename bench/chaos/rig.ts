import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '@sendwell/cli/local/free-port';
import { startRedis } from '@sendwell/cli/local/redis';
import { Database } from '@sendwell/store/db/sql';
import { Redis } from 'ioredis';
import { Client } from '../client.ts';
import { newInstallationEnv } from '../harness.ts';
import { peakMegabytes, type Server, spawnServer } from '../processes.ts';
import { SteppingClock } from './clock.ts';
import { Ledger } from './ledger.ts';
import { startPrimary } from './primary.ts';
import { startProxy } from './proxy.ts';
import { startReceiver } from './receiver.ts';

/** An api or a deliverer that can be stopped and started again with the same settings. */
export class Instance {
  server!: Server;
  peakMegabytes = 0;
  #isUp = false;
  readonly #spawn: () => Promise<Server>;
  readonly #onUnexpectedExit: () => void;

  constructor(spawn: () => Promise<Server>, onUnexpectedExit: () => void) {
    this.#spawn = spawn;
    this.#onUnexpectedExit = onUnexpectedExit;
  }

  /** Does nothing if its process is running. */
  async start(): Promise<void> {
    if (this.#isUp) return;
    const server = (this.server = await this.#spawn());
    this.#isUp = true;
    server.child.once('exit', () => {
      if (!this.#isUp || server !== this.server) return;
      this.#isUp = false;
      this.#onUnexpectedExit();
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    if (this.#isUp) this.peakMegabytes = Math.max(this.peakMegabytes, peakMegabytes(this.server.pid));
    this.#isUp = false;
    await this.server.stop(signal);
  }
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** Two api and three deliverer processes, which reach a durable Postgres and Redis through proxies. */
export async function startRig(dir: string, binary: string) {
  const ledger = new Ledger();
  const receiver = await startReceiver(ledger);
  const stores = { postgres: await startPrimary(dir), redis: await startRedis({ dir: join(dir, 'redis') }) };
  const proxies = { postgres: stores.postgres.proxy, redis: await startProxy(stores.redis.url) };
  const env = { ...newInstallationEnv(), DATABASE_URL: proxies.postgres.url, REDIS_URL: proxies.redis.url };

  const instance = (role: 'api' | 'deliverer', more?: NodeJS.ProcessEnv) =>
    new Instance(
      async () => {
        const server = await spawnServer(role, { ...env, ...more }, [binary]);
        server.child.stdout!.pipe(createWriteStream(join(dir, `${role}-${server.pid}.log`)));
        return server;
      },
      () => ledger.breaches.push(`A process ended by itself: ${role}`),
    );
  const apis: { url: string; instance: Instance; client: Client }[] = [];
  while (apis.length < 2) {
    const port = await freePort();
    const url = `http://${LOOPBACK}:${port}`;
    apis.push({
      url,
      instance: instance('api', { PORT: String(port) }),
      client: new Client(url, env.SENDWELL_API_KEY),
    });
  }
  const deliverers = [instance('deliverer'), instance('deliverer'), instance('deliverer')];
  const instances = [...apis.map((api) => api.instance), ...deliverers];
  const startAll = async () => void (await Promise.all(instances.map((each) => each.start())));

  // A black hole does not stop these two.
  const db = new Database(stores.postgres.url, { size: 2, timeoutMs: 30_000 });
  const redis = new Redis(stores.redis.url, { retryStrategy: () => 50, maxRetriesPerRequest: null }).on(
    'error',
    () => {},
  );

  const clock = new SteppingClock(db);
  await clock.install();
  await startAll();

  async function stop(): Promise<void> {
    await Promise.all([
      ...instances.map((each) => each.stop('SIGKILL')),
      ...apis.map((api) => api.client.close()),
      db.close(),
    ]);
    redis.disconnect();
    for (const server of [receiver, proxies.redis]) server.close();
    await Promise.all([stores.postgres.stop(), stores.redis.stop()]);
  }
  return {
    binary,
    env,
    ledger,
    receiver,
    stores,
    proxies,
    apis,
    deliverers,
    instances,
    db,
    redis,
    clock,
    startAll,
    stop,
  };
}
