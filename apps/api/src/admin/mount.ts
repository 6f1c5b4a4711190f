import { randomUUID } from 'node:crypto';
import { ApiError, forbidden, notFound } from '@sendwell/core/errors';
import { isId } from '@sendwell/core/ids';
import { requireScope } from '@sendwell/core/projects/scopes';
import type { AddOn } from '@sendwell/http/add-on';
import { bearerToken, isAdminToken, requireAdminToken } from '@sendwell/http/auth/bearer';
import { adminCaller, type Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { respond, sendResponse } from '@sendwell/http/envelope';
import { mountRoutes } from '@sendwell/http/mount';
import { refuseCrossSiteWrites, safeHeaders, wantsPage } from '@sendwell/http/pages/browser-guards';
import { builtPages } from '@sendwell/http/pages/built-pages';
import { readVersion } from '@sendwell/runtime/version';
import { findProject, toProject } from '@sendwell/store/projects/projects';
import { type Express, type Request, type RequestHandler, type Response, Router } from 'express';
import type { RouteTable } from '../routes.ts';
import { locateRoute } from './locate.ts';
import { overviewRoutes, projectOverviewRoutes } from './overview.ts';
import { projectSearchRoute } from './projects.ts';
import { consoleScheduleRoutes } from './schedules.ts';
import { sessions, type Visitor } from './session.ts';

/** Set by `requireLogin`. */
const visitorOf = (req: Request) => req.res!.locals.visitor as Visitor;

const sendData = (res: Response, data: object) => sendResponse(res, respond(200, data), randomUUID());

function requireAdmin(req: Request): Caller<undefined> {
  if (visitorOf(req).actor.type === 'admin') return adminCaller(undefined);
  throw forbidden('This concerns the whole installation, so it needs a login with the admin token');
}

/** The routes of /v1 once more, for whoever is logged in. The project is named in the path. */
function mountConsoleApi(context: ApiContext, admin: Router, routes: RouteTable, addOns: AddOn[]): void {
  async function inNamedProject(req: Request): Promise<Caller> {
    const [id, visitor] = [String(req.params.project_id), visitorOf(req)];
    if (visitor.project?.id === id) return visitor as Caller;
    const row = visitor.actor.type === 'admin' && isId('prj', id) && (await findProject(context.prisma, id));
    if (!row) throw notFound('project');
    return adminCaller(toProject(row, context.settings.retentionDays));
  }

  // Of two routes with one path, the first is used.
  const ofProject = [
    ...consoleScheduleRoutes(context, addOns),
    ...projectOverviewRoutes(context),
    ...routes.project.filter((route) => !route.raw),
  ];
  const ofAll = [
    projectSearchRoute(context),
    ...routes.admin,
    ...overviewRoutes(context),
    locateRoute(context, addOns),
  ];
  const version = readVersion();
  admin.get('/api/session', (req, res) => sendData(res, { ...visitorOf(req), version }));
  mountRoutes(context, admin, '/api/projects/:project_id', ofProject, inNamedProject);
  mountRoutes(context, admin, '/api', ofAll, async (req) => requireAdmin(req));
}

/** Everything under /admin. Only the login itself can be reached without one. */
export function mountAdmin(context: ApiContext, app: Express, routes: RouteTable, addOns: AddOn[]): void {
  const { settings, projectKeys } = context;
  const admin = Router({ caseSensitive: true });
  const session = sessions(context);
  const pages = builtPages('console');
  let board: Promise<Router> | undefined;

  const adminByToken = (req: Request) =>
    isAdminToken(settings, bearerToken(req)) ? adminCaller(undefined) : undefined;

  const logIn: RequestHandler = async (req, res) => {
    // Without an admin token the console is closed, to keys as well.
    if (!settings.adminToken) requireAdminToken(settings, req);
    const visitor = adminByToken(req) ?? (await projectKeys.authenticate(req).catch(explainUnknownKey));
    requireScope(visitor.scopes, 'read');
    session.logIn(req, res, visitor);
    sendData(res, {});
  };

  const logOut: RequestHandler = (req, res) => {
    session.logOut(req, res);
    sendData(res, {});
  };

  const requireLogin: RequestHandler = async (req, res, next) => {
    res.locals.visitor = adminByToken(req) ?? (await session.visitorOf(req));
    if (res.locals.visitor) return next();
    // The login form is served at the page's own address, so that the visitor lands on that page afterwards.
    if (wantsPage(req)) return pages.sendStandalone(res.set('WWW-Authenticate', 'Bearer'), 401, 'login');
    requireAdminToken(settings, req);
  };

  app.use('/admin', safeHeaders, refuseCrossSiteWrites, admin);
  admin.get('/login', (_req, res) => pages.sendStandalone(res, settings.adminToken ? 200 : 401, 'login'));
  admin.post('/login', logIn);
  admin.use(requireLogin);
  admin.post('/logout', logOut);
  mountConsoleApi(context, admin, routes, addOns);
  admin.use('/assets', pages.assets);
  admin.use('/queues', async (req, res, next) => {
    requireAdmin(req);
    // Loaded at first use, since most api processes never show it.
    board ??= import('./bull-board.ts').then(({ bullBoard }) => bullBoard(context, pages, req.baseUrl));
    (await board)(req, res, next);
  });
  admin.get(/^\/(?!(api|assets|queues)(\/|$))/, (_req, res) => pages.sendIndex(res));
}

function explainUnknownKey(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  throw new ApiError('unauthorized', 'That is not the admin token, nor an API key that works');
}
