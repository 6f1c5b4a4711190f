import { startApi } from '@sendwell/api/start';
import type { Settings } from '@sendwell/core/settings';
import { startDeliverer } from '@sendwell/deliverer/start';

type Options = Parameters<typeof startApi>[1] & Parameters<typeof startDeliverer>[1] & { onServing?: () => void };

/** An api and a deliverer in one process. The api goes first, so that a port in use stops the start before any claim. */
export async function startBoth(settings: Settings, options: Options) {
  const api = await startApi(settings, options);
  options.onServing?.();
  const deliverer = await startDeliverer(settings, options).catch(async (error: unknown) => {
    await api.close();
    throw error;
  });
  return {
    url: api.url,
    store: api.store,
    async close(closing?: { drainMs?: number }): Promise<void> {
      await Promise.all([api.close(), deliverer.close(closing)]);
    },
  };
}
