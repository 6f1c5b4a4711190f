import { randomUUID } from 'node:crypto';
import { unavailable } from '@sendwell/core/errors';
import type { ApiContext } from '@sendwell/http/context';
import { respond, sendResponse } from '@sendwell/http/envelope';
import { Readiness } from '@sendwell/store/db/readiness';
import { readDeliverers } from '@sendwell/store/overview/deliverers';
import type { Express } from 'express';

/** The routes that load balancers and uptime checkers call. They need no key. */
export function mountHealth({ store }: ApiContext, app: Express): void {
  const readiness = new Readiness(store.db);
  const mount = (path: string, check: () => Promise<void>) =>
    app.get(path, async (_req, res) => {
      await check();
      sendResponse(res, respond(200, { status: 'ok' }), randomUUID());
    });

  mount('/healthz', async () => {});
  // Redis is not asked: the api accepts work without it.
  mount('/readyz', () => readiness.check());
  mount('/healthz/delivery', async () => {
    const deliverers = await readDeliverers(store.db);
    if (!deliverers.some((deliverer) => deliverer.is_live))
      throw unavailable('No deliverer is running. Work is accepted and kept, but nothing goes out');
  });
}
