import { notFound } from '@sendwell/core/errors';
import type { AddOn } from '@sendwell/http/add-on';
import { requireAdminToken } from '@sendwell/http/auth/bearer';
import { adminCaller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { sendError } from '@sendwell/http/envelope';
import { mountRoutes } from '@sendwell/http/mount';
import express, { type ErrorRequestHandler, type Express } from 'express';
import { mountAdmin } from './admin/mount.ts';
import { mountHealth } from './health.ts';
import { mountOpenApi } from './openapi/mount.ts';
import { limitsRoute } from './queues/limits.ts';
import { routeTable } from './routes.ts';

export function createApp(context: ApiContext, addOns: AddOn[]): Express {
  const app = express().disable('x-powered-by').disable('etag').enable('case sensitive routing');
  const routes = routeTable(context, addOns);

  // Express tries routes in order. An add-on mounts a single router, so those go first and their calls skip all of /v1's.
  const forConsole = addOns.flatMap((addOn) => addOn.mount(context, app));
  mountRoutes(context, app, '/v1', routes.project, async (req) => {
    const caller = await context.projectKeys.authenticate(req);
    context.callLimiter.admit(caller.project);
    return caller;
  });
  mountRoutes(context, app, '/v1', routes.admin, async (req) => {
    requireAdminToken(context.settings, req);
    return adminCaller(undefined);
  });
  mountAdmin(
    context,
    app,
    { ...routes, project: [...routes.project, ...forConsole, limitsRoute(context, addOns)] },
    addOns,
  );
  mountOpenApi(app, routes);
  mountHealth(context, app);

  app.use((req, _res, next) => next(notFound(`route: ${req.method} ${req.path.slice(0, 200)}`)));
  app.use(((error, _req, res, _next) =>
    res.headersSent ? res.destroy() : sendError(res, error, context.log)) satisfies ErrorRequestHandler);
  return app;
}
