import { notFound } from '@sendwell/core/errors';
import { mountPortal } from '@sendwell/endpoints/routes/portal/mount';
import { requireAdminToken } from '@sendwell/http/auth/bearer';
import { adminCaller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { sendError } from '@sendwell/http/envelope';
import { mountRoutes } from '@sendwell/http/mount';
import type { Route } from '@sendwell/http/route';
import express, { type ErrorRequestHandler, type Express } from 'express';
import { mountAdmin } from './admin/mount.ts';
import { mountHealth } from './health.ts';
import { mountOpenApi } from './openapi/mount.ts';
import { routeTable } from './routes.ts';

/** Adds the routes of a protocol other than Sendwell's own, and gives those that only the console calls. */
export type MountProtocol = (context: ApiContext, app: Express) => Route[];

export function createApp(context: ApiContext, mountProtocol: MountProtocol): Express {
  const app = express().disable('x-powered-by').disable('etag').enable('case sensitive routing');
  const routes = routeTable(context);

  // Express tries routes in order. The protocol is a single router, so it goes first and its calls skip all of /v1's.
  const forConsole = mountProtocol(context, app);
  mountRoutes(context, app, '/v1', routes.project, async (req) => {
    const caller = await context.projectKeys.authenticate(req);
    context.callLimiter.admit(caller.project);
    return caller;
  });
  mountRoutes(context, app, '/v1', routes.admin, async (req) => {
    requireAdminToken(context.settings, req);
    return adminCaller(undefined);
  });
  mountAdmin(context, app, { ...routes, project: [...routes.project, ...forConsole] });
  mountPortal(context, app);
  mountOpenApi(app, routes);
  mountHealth(context, app);

  app.use((req, _res, next) => next(notFound(`route: ${req.method} ${req.path.slice(0, 200)}`)));
  app.use(((error, _req, res, _next) =>
    res.headersSent ? res.destroy() : sendError(res, error, context.log)) satisfies ErrorRequestHandler);
  return app;
}
