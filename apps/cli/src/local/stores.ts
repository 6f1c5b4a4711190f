import { join } from 'node:path';
import { startPostgres } from './postgres.ts';
import { type LocalRedis, startRedis } from './redis.ts';
import type { LocalServer, LocalServerOptions } from './server-process.ts';

export interface LocalStores {
  postgres: LocalServer;
  redis: LocalRedis;
  stop(): Promise<void>;
}

/** Starts a private Postgres and Redis under one folder: both, or neither. */
export async function startStores(options: LocalServerOptions): Promise<LocalStores> {
  const redis = await startRedis({ ...options, dir: join(options.dir, 'redis') });
  try {
    const postgres = await startPostgres({ ...options, dir: join(options.dir, 'postgres') });
    const stop = async () => {
      await Promise.all([postgres.stop(), redis.stop()]);
    };
    return { postgres, redis, stop };
  } catch (error) {
    await redis.stop();
    throw error;
  }
}
