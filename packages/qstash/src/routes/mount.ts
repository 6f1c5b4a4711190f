// QStash's protocol. It is routed by hand on the raw URL, where a destination stands unencoded.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { isAudited, withAudit } from '@sendwell/api/audit/record';
import type { ApiContext } from '@sendwell/api/context';
import { sendJson, toApiError } from '@sendwell/api/http/envelope';
import { invalid, notFound } from '@sendwell/core/errors';
import { isStorable, MIB } from '@sendwell/core/fields';
import { requireScope } from '@sendwell/core/projects/scopes';
import type { ApiResponse } from '@sendwell/store/idempotency';
import type { Express } from 'express';
import { OptionHeaders } from '../protocol/options.ts';
import { auditedCall } from './audit.ts';
import { dlqRoutes } from './dlq.ts';
import { flowRoutes } from './flow-control.ts';
import { groupRoutes } from './groups.ts';
import { keyRoutes } from './keys.ts';
import { logRoutes } from './logs.ts';
import { messageRoutes } from './messages.ts';
import { publishRoutes } from './publish.ts';
import { queueRoutes } from './queues.ts';
import { sendArray, sendApiError } from './replies.ts';
import type { Call, Reply, Route } from './route.ts';
import { scheduleRoutes } from './schedules.ts';

const FAMILIES = [
  publishRoutes,
  messageRoutes,
  queueRoutes,
  scheduleRoutes,
  groupRoutes,
  dlqRoutes,
  logRoutes,
  flowRoutes,
  keyRoutes,
];

function compile(route: Route) {
  // `DELETE messages/` is a call whose id came out empty, and must not cancel everything.
  const slash = route.method === 'DELETE' ? '' : '/?';
  const rest = route.takes === 'destination' ? '/(.+)' : `${slash}(?:\\?(.*))?`;
  return { ...route, pattern: new RegExp(`^/v2/${route.path}${rest}$`) };
}

function match(routes: ReturnType<typeof compile>[], req: IncomingMessage) {
  for (const route of routes) {
    const groups = route.method === req.method && route.pattern.exec(req.url!)?.slice(1);
    if (!groups) continue;
    const rest = groups.pop() ?? '';
    const params = groups.map((group) => unescape(group)) as Call['params'];
    if (!params.every(isStorable)) break;
    if (rest && !route.takes) throw invalid({ query: ['This route takes none'] });
    if (route.takes !== 'destination') new OptionHeaders(req.headers).refuseRest();
    return { route, params, rest };
  }
  if (req.url!.startsWith('/v2/workflow')) throw invalid({ route: ['Upstash Workflow is not supported'] });
  if (req.url!.startsWith('/llm/')) throw invalid({ route: ['LLM providers are not supported'] });
  throw notFound(`route: ${req.method} ${req.url!.split('?')[0]!.slice(0, 200)}`);
}

export function mountQstash(context: ApiContext, app: Express): void {
  const routes = FAMILIES.flatMap((family) => family(context)).map(compile);

  async function serve(req: IncomingMessage, requestId: string): Promise<Reply> {
    const caller = await context.projectKeys.authenticate(req);
    context.callLimiter.admit(caller.project);
    const { route, params, rest } = match(routes, req);
    requireScope(caller.scopes, route.scope);
    return context.bodies.withBody(req, caller.project.id, route.maxBytes ?? MIB, (bytes) => {
      const call = { ...caller, params, query: rest, destination: rest, bytes, req };
      if (!isAudited(route.method, route.scope)) return route.handle(call);
      // Only lists are streamed, and they are not audited.
      return withAudit(context, auditedCall(route, call, requestId), () => route.handle(call) as Promise<ApiResponse>);
    });
  }

  app.all(/^\/(?:v2|llm)\//, async (req, res) => {
    const requestId = randomUUID();
    try {
      const reply = await serve(req, requestId);
      if ('json' in reply) sendJson(res, reply.status, reply.json, requestId);
      else await sendArray(res, reply, requestId);
    } catch (error) {
      const apiError = toApiError(error, context.log, requestId);
      if (res.headersSent) res.destroy();
      else sendApiError(res, apiError, requestId);
    }
  });
}
