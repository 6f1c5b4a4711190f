import { randomUUID } from 'node:crypto';
import { MIB } from '@sendwell/core/bytes';
import { ApiError, invalid, notFound } from '@sendwell/core/errors';
import { isStorable } from '@sendwell/core/fields';
import { requireScope } from '@sendwell/core/projects/scopes';
import { withProvenance } from '@sendwell/http/accept/provenance';
import { isAudited, withAudit } from '@sendwell/http/audit';
import { bearerToken } from '@sendwell/http/auth/bearer';
import type { ApiContext } from '@sendwell/http/context';
import { sendJson, toApiError } from '@sendwell/http/envelope';
import { type ErrorRequestHandler, type Express, type Request, type RequestHandler, Router } from 'express';
import { OptionHeaders } from '../protocol/option-headers.ts';
import { unwrapKey } from '../protocol/token.ts';
import { serveWebhook, WEBHOOK_PATH } from '../workflow/routes/webhooks.ts';
import { RunWriter } from '../workflow/routes/writer.ts';
import { auditedCall } from './audit.ts';
import { consoleRoutes } from './console/table.ts';
import { queryToHeaders } from './query-options.ts';
import { sendApiError, sendArray } from './replies.ts';
import { paramsOf, type Reply, type Route } from './route.ts';
import { routeTable } from './table.ts';

/** What comes before a destination. */
const prefixOf = (route: Route) => new RegExp(`^/v2/${route.path.replace(/:\w+/, '([^/?]+)')}/`, 'i');

function patternOf(route: Route): string | RegExp {
  // A destination stands in the path unencoded, so it is left out of the pattern, which express would decode.
  if (route.takes === 'destination') return prefixOf(route);
  // `DELETE messages/` is a call whose id came out empty, and must not cancel everything.
  return `/v2/${route.path}${route.method === 'DELETE' ? '' : '{/}'}`;
}

/** The SDKs put names into paths unescaped, so a percent sign that begins no escape stands for itself. */
const escapeStrayPercents: RequestHandler = (req, _res, next) => {
  req.url = req.url.replace(/%(?![\da-f]{2})/gi, '%25');
  next();
};

function paramOf(req: Request): string {
  const [param = ''] = paramsOf(req);
  if (!isStorable(param)) throw notFound('route');
  return param;
}

const replyWith =
  (serve: (req: Request, requestId: string) => Promise<Reply>): RequestHandler =>
  async (req, res) => {
    const requestId = (res.locals.requestId = randomUUID());
    const reply = await serve(req, requestId);
    if ('json' in reply) sendJson(res, reply.status, reply.json, requestId);
    else await sendArray(res, reply, requestId);
  };

/** Serves /v2, and gives the routes that the console needs. */
export function mountQstash(context: ApiContext, app: Express) {
  async function admit(req: Request, route?: Route) {
    const wrapped = unwrapKey(bearerToken(req) ?? '');
    const caller = await context.projectKeys.authenticate(req, wrapped?.key);
    if (wrapped && wrapped.projectId !== caller.project.id)
      throw new ApiError('unauthorized', "The token's UserID is not its key's project");
    try {
      context.callLimiter.admit(caller.project);
      return caller;
    } catch (error) {
      if (!route?.takesResults) throw error;
      return { ...caller, overLimit: error as ApiError };
    }
  }

  function handlerOf(route: Route): RequestHandler {
    const before = route.takes === 'destination' ? prefixOf(route) : /^[^?]*\??/;
    return replyWith(async (req, requestId) => {
      const caller = await admit(req, route);
      const [param, rest] = [paramOf(req), req.originalUrl.replace(before, '')];
      if (rest && !route.takes) throw invalid({ query: ['This route takes none'] });
      if (route.takes !== 'destination' && !route.readsOptions) new OptionHeaders(req.headers).refuseRest();
      requireScope(caller.scopes, route.scope);
      return context.bodies.withBody(req, caller.project.id, route.maxBytes?.(req) ?? MIB, (bytes, reserve) =>
        withProvenance(context.tracer, { actor: caller.actor, headers: req.headers, requestId }, (provenance) => {
          const call = { ...caller, param, query: rest, destination: rest, bytes, reserve, provenance, req };
          if (!isAudited(route, caller.scopes)) return route.handle(call);
          return withAudit(context, auditedCall(route, call, requestId), () => route.handle(call));
        }),
      );
    });
  }

  const refuseUnknown = replyWith(async (req) => {
    await admit(req);
    if (req.path.startsWith('/llm/')) throw invalid({ route: ['LLM providers are not supported'] });
    throw notFound(`route: ${req.method} ${req.path.slice(0, 200)}`);
  });

  const sendError: ErrorRequestHandler = (error, _req, res, _next) => {
    const requestId = (res.locals.requestId as string | undefined) ?? randomUUID();
    const apiError = toApiError(error, context.log, requestId);
    if (res.headersSent) res.destroy();
    else sendApiError(res, apiError, requestId);
  };

  // Letter case does not count here, because Upstash's Go SDK calls `/v2/Schedules`.
  const router = Router({ strict: true }).use(queryToHeaders, escapeStrayPercents);
  const writer = new RunWriter(context);
  const table = routeTable(context, writer);
  for (const route of table) {
    const guard: RequestHandler = (req, _res, next) => next(route.when?.(req) === false ? 'route' : undefined);
    router[route.method.toLowerCase() as Lowercase<Route['method']>](patternOf(route), guard, handlerOf(route));
  }
  router.all(
    WEBHOOK_PATH,
    replyWith((req) => serveWebhook(context, writer, req)),
  );
  app.all(/^\/(?:v2|llm)\//, router.use(refuseUnknown, sendError));
  return consoleRoutes(context, writer, table);
}
