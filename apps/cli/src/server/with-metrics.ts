import type { Settings } from '@sendwell/core/settings';
import type { Store } from '@sendwell/store/db/store';
import type { createMetrics } from './metrics.ts';
import type { Service } from './until-signal.ts';

type Hooks = Partial<ReturnType<typeof createMetrics>['hooks']>;

/** Starts a service, and beside it `/metrics` and `/healthz` if SENDWELL_METRICS_PORT asks for them. */
export async function withMetrics(
  settings: Settings,
  start: (hooks: Hooks) => Promise<Service & { store: Store }>,
): Promise<Service> {
  if (settings.metricsPort === undefined) return start({});
  const [{ createMetrics }, { listen }] = await Promise.all([import('./metrics.ts'), import('@sendwell/api/server')]);
  const metrics = createMetrics();
  const service = await start(metrics.hooks);
  const server = metrics.createServer(service.store.db);
  await listen(server, settings.host, settings.metricsPort, 'SENDWELL_METRICS_PORT').catch(async (error: unknown) => {
    await service.close();
    throw error;
  });
  return { close: () => service.close().finally(() => server.close().closeAllConnections()) };
}
