import { randomUUID } from 'node:crypto';
import { notFound } from '@sendwell/core/errors';
import { isId } from '@sendwell/core/ids';
import { findProject, toProject } from '@sendwell/store/projects/projects';
import { type Express, type Request, type RequestHandler, Router } from 'express';
import { bearerToken, isAdminToken, requireAdminToken } from '../auth/bearer.ts';
import { adminCaller } from '../auth/caller.ts';
import type { ApiContext } from '../context.ts';
import { respond, sendResponse } from '../http/envelope.ts';
import { mountRoutes } from '../http/mount.ts';
import type { RouteTable } from '../routes.ts';
import { refuseCrossSiteWrites, safeHeaders, wantsPage } from './browser-guards.ts';
import { locateRoute, otherKindRoutes } from './deliveries.ts';
import { overviewRoute } from './overview.ts';
import { consolePages } from './pages.ts';
import { sessions } from './session.ts';

/** The routes of /v1 once more, for an operator: a project is named in the path, not by its key. */
function mountConsoleApi(context: ApiContext, admin: Router, routes: RouteTable): void {
  async function namedProject(req: Request) {
    const id = String(req.params.project_id);
    const row = isId('prj', id) && (await findProject(context.prisma, id));
    if (!row) throw notFound('project');
    return adminCaller(toProject(row, context.settings.retentionDays));
  }

  const ofProject = [...routes.project.filter((route) => !route.raw), ...otherKindRoutes(context)];
  const ofAll = [...routes.admin, overviewRoute(context), locateRoute(context)];
  mountRoutes(context, admin, '/api/projects/:project_id', ofProject, namedProject);
  mountRoutes(context, admin, '/api', ofAll, async () => adminCaller(undefined));
}

/** Everything under /admin. Only the login stands before the gate. */
export function mountAdmin(context: ApiContext, app: Express, routes: RouteTable): void {
  const { settings } = context;
  const admin = Router({ caseSensitive: true });
  const session = sessions(context);
  const pages = consolePages();
  let board: Promise<Router> | undefined;

  const sendDone: RequestHandler = (_req, res) => sendResponse(res, respond(200, {}), randomUUID());

  const logIn: RequestHandler = (req, res, next) => {
    requireAdminToken(settings, req);
    session.logIn(req, res);
    next();
  };

  const logOut: RequestHandler = (req, res, next) => {
    session.logOut(req, res);
    next();
  };

  const setup: RequestHandler = async (req, res, next) => {
    if (session.isLoggedIn(req) || isAdminToken(settings, bearerToken(req))) return next();
    // The login stands in for the page, so that the address survives it.
    if (wantsPage(req)) return pages.sendStandalone(res.set('WWW-Authenticate', 'Bearer'), 401, 'login');
    requireAdminToken(settings, req);
  };

  app.use('/admin', safeHeaders, refuseCrossSiteWrites, admin);
  admin.get('/login', (_req, res) => pages.sendStandalone(res, settings.adminToken ? 200 : 401, 'login'));
  admin.post('/login', logIn, sendDone);
  admin.use(setup);
  admin.post('/logout', logOut, sendDone);
  mountConsoleApi(context, admin, routes);
  admin.use('/assets', pages.assets);
  admin.use('/queues', async (req, res, next) => {
    // Loaded at first use, since most api processes never show it.
    board ??= import('./bull-board.ts').then(({ bullBoard }) => bullBoard(context.broker, pages, req.baseUrl));
    (await board)(req, res, next);
  });
  admin.get(/^\/(?!(api|assets|queues)(\/|$))/, (_req, res) => pages.sendConsole(res));
}
