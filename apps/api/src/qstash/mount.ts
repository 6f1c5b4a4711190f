// QStash's protocol. It is routed by hand on the raw URL, where a destination stands unencoded.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import { ERROR_STATUS, invalid, notFound, type PlanLimit, type Refusal } from '@sendwell/core/errors';
import { isStorable, MIB } from '@sendwell/core/fields';
import { OptionHeaders } from '@sendwell/core/qstash/options';
import { SECOND } from '@sendwell/core/time';
import type { Answer } from '@sendwell/store/receipts';
import type { Express } from 'express';
import type { ApiContext } from '../context.ts';
import { sendJson, toRefusal } from '../http/envelope.ts';
import { dlqRoutes } from './dlq.ts';
import { flowRoutes } from './flow-control.ts';
import { groupRoutes } from './groups.ts';
import { keyRoutes } from './keys.ts';
import { logRoutes } from './logs.ts';
import { messageRoutes } from './messages.ts';
import { publishRoutes } from './publish.ts';
import { queueRoutes } from './queues.ts';
import type { Call, Route } from './route.ts';

const FAMILIES = [publishRoutes, messageRoutes, queueRoutes, groupRoutes, dlqRoutes, logRoutes, flowRoutes, keyRoutes];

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

function refuse(res: ServerResponse, { code, message, details }: Refusal): Answer {
  if (code === 'plan_limit_exceeded') {
    // The SDK builds its error from these, and drops the body.
    const { limit, used, resets_at } = details as PlanLimit;
    res.setHeader('RateLimit-Limit', limit).setHeader('RateLimit-Remaining', Math.max(0, limit - used));
    if (resets_at) res.setHeader('RateLimit-Reset', Date.parse(resets_at) / SECOND);
  }
  return { status: code === 'validation_error' ? 400 : ERROR_STATUS[code], json: JSON.stringify({ error: message }) };
}

export function mountQstash(context: ApiContext, app: Express): void {
  const routes = FAMILIES.flatMap((family) => family(context)).map(compile);

  async function serve(req: IncomingMessage): Promise<Answer> {
    const project = await context.projectKeys.authenticate(req);
    const { route, params, rest } = match(routes, req);
    return context.bodies.withBody(req, route.maxBytes ?? MIB, (bytes) =>
      route.handle({ project, params, query: rest, destination: rest, bytes, req }),
    );
  }

  app.all(/^\/(?:v2|llm)\//, async (req, res) => {
    const requestId = randomUUID();
    const { status, json } = await serve(req).catch((error: unknown) =>
      refuse(res, toRefusal(error, context.log, requestId)),
    );
    sendJson(res, status, json, requestId);
  });
}
