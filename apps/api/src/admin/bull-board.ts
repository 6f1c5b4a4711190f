import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { AppViewRoute, HTTPStatus } from '@bull-board/api/typings/app';
import { ExpressAdapter } from '@bull-board/express';
import { isFinished } from '@sendwell/core/delivery/model';
import type { Timer } from '@sendwell/core/delivery/wakeups';
import { forbidden } from '@sendwell/core/errors';
import { MINUTE, SECOND } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { isRead, setContentPolicy, wantsPage } from '@sendwell/http/pages/browser-guards';
import type { Pages } from '@sendwell/http/pages/built-pages';
import { QUEUES } from '@sendwell/queue/names';
import { TIMER_HORIZON_MS } from '@sendwell/queue/timers';
import type { Sql } from '@sendwell/store/db/sql';
import { readDeliveries } from '@sendwell/store/deliveries/columns';
import { Router } from 'express';

const BANNER = `<p style="position: fixed; inset: auto 0 0; z-index: 1000; margin: 0; padding: 10px 16px; background: #191d26; color: #fff">
<a href="/admin" style="color: #b5c4ff; font-weight: 600">← Back to the console</a> · These are wake-ups, not deliveries.
Only work that is due within ${TIMER_HORIZON_MS / MINUTE} minutes appears here.</p>`;

const DESCRIPTIONS = {
  due: 'Work that is due now. One job can stand for many deliveries.',
  timers:
    'Work that waits for its time or for a retry. The timer of cancelled or moved work is counted until it fires, but is not listed.',
  schedules: 'The ticks of schedules.',
};

/** A cancel or a move leaves its timer in Redis, where it fires and does nothing. Bull Board would say that it will run. */
class TimersAdapter extends BullMQAdapter {
  readonly #sql: Sql;

  constructor(sql: Sql, ...rest: ConstructorParameters<typeof BullMQAdapter>) {
    super(...rest);
    this.#sql = sql;
  }

  override async getJobs(...range: Parameters<BullMQAdapter['getJobs']>) {
    const jobs = (await super.getJobs(...range)).filter(Boolean);
    const rows = await readDeliveries(
      this.#sql,
      jobs.map((job) => (job.data as Timer).id),
    );
    const dueAt = new Map(rows.filter((row) => !isFinished(row.status)).map((row) => [row.id, row.due_at.getTime()]));
    return jobs.filter((job) => {
      const timer = job.data as Timer;
      return Math.abs((dueAt.get(timer.id) ?? Infinity) - timer.due_at) < SECOND;
    });
  }
}

/** Bull Board's page links to a font host. This one leaves that link out, and adds the banner. */
class SelfContainedAdapter extends ExpressAdapter {
  override setEntryRoute(entry: AppViewRoute): this {
    this.app.get(entry.route, (_req, res, next) => {
      const { name, params } = entry.handler({ basePath: this.basePath, uiConfig: this.uiConfig });
      res.render(name, params, (error, html) =>
        error
          ? next(error)
          : res.send(html.replaceAll(/<link href="https:[^>]*>/g, '').replace('</body>', `${BANNER}</body>`)),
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
export function bullBoard({ broker, store }: ApiContext, pages: Pages, basePath: string): Router {
  const adapter = new SelfContainedAdapter().setBasePath(basePath);
  const uiConfig = { boardTitle: 'Sendwell', hideDocsLink: true };
  createBullBoard({
    queues: Object.values(QUEUES).map((name) => {
      const options = { readOnlyMode: true, description: DESCRIPTIONS[name] };
      return name === QUEUES.timers
        ? new TimersAdapter(store.db, broker.queue(name), options)
        : new BullMQAdapter(broker.queue(name), options);
    }),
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
