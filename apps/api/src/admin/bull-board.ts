import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { AppViewRoute, HTTPStatus } from '@bull-board/api/typings/app';
import { ExpressAdapter } from '@bull-board/express';
import { forbidden } from '@sendwell/core/errors';
import type { Broker } from '@sendwell/queue/broker';
import { QUEUES } from '@sendwell/queue/names';
import { Router } from 'express';
import { isRead, setContentPolicy, wantsPage } from './browser-guards.ts';
import type { Pages } from './pages.ts';

/** Bull Board's page links to a font host. This one leaves that link out. */
class SelfContainedAdapter extends ExpressAdapter {
  override setEntryRoute(entry: AppViewRoute): this {
    this.app.get(entry.route, (_req, res, next) => {
      const { name, params } = entry.handler({ basePath: this.basePath, uiConfig: this.uiConfig });
      res.render(name, params, (error, html) =>
        error ? next(error) : res.send(html.replaceAll(/<link href="https:[^>]*>/g, '')),
      );
    });
    return this;
  }
}

const REDIS_DOWN = {
  error: { key: 'ERRORS.REDIS_UNAVAILABLE' },
  message: 'Redis is unreachable. Deliveries go on from Postgres, and nothing is lost.',
};

/** Read-only, because its buttons would change Redis behind Postgres's back. */
export function bullBoard(broker: Broker, pages: Pages, basePath: string): Router {
  const adapter = new SelfContainedAdapter().setBasePath(basePath);
  const uiConfig = { boardTitle: 'Sendwell', hideDocsLink: true, miscLinks: [{ text: 'Console', url: '/admin' }] };
  createBullBoard({
    queues: Object.values(QUEUES).map((name) => new BullMQAdapter(broker.queue(name), { readOnlyMode: true })),
    serverAdapter: adapter,
    options: { uiConfig },
  });
  // Its handlers only decode an address and read Redis, so any other error is trouble with Redis, such as a timeout.
  adapter.setErrorHandler((error) =>
    error instanceof URIError
      ? { status: 404, body: { error: { key: 'ERRORS.QUEUE_NOT_FOUND' } } }
      : { status: 503 as HTTPStatus, body: { ...REDIS_DOWN, details: error.message } },
  );

  return Router().use(async (req, res, next) => {
    if (!isRead(req)) throw forbidden('Bull Board is read-only here');
    if (!broker.isReady && !req.path.startsWith('/static/')) {
      res.set('Retry-After', '5');
      return wantsPage(req) ? pages.sendStandalone(res, 503, 'redis-down') : void res.status(503).json(REDIS_DOWN);
    }
    if (req.path.startsWith('/static/')) res.set('Cache-Control', 'private, no-cache');
    setContentPolicy(res, { 'style-src': "'self' 'unsafe-inline'", 'font-src': "'self'", 'base-uri': "'self'" });
    next();
  }, adapter.getRouter());
}
