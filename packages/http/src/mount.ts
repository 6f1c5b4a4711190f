import { randomUUID } from 'node:crypto';
import { parse as parseQuery } from 'node:querystring';
import { KB } from '@sendwell/core/bytes';
import { notFound } from '@sendwell/core/errors';
import { isStorable } from '@sendwell/core/fields';
import { MAX_PAGE_ITEMS } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { requireScope } from '@sendwell/core/projects/scopes';
import { emptyListAsObject, validate } from '@sendwell/core/validate';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { type ApiResponse, findResponse } from '@sendwell/store/db/idempotency';
import type { IRouter, Request } from 'express';
import { z } from 'zod';
import { withProvenance } from './accept/provenance.ts';
import { isAudited, withAudit } from './audit.ts';
import type { Caller } from './auth/caller.ts';
import { keepDeclared, redact } from './auth/redact.ts';
import { MODEST_BYTES } from './budget.ts';
import type { ApiContext } from './context.ts';
import { sendResponse, sendError } from './envelope.ts';
import { stopIfHungUp } from './hang-up.ts';
import { idempotencyOf } from './idempotency.ts';
import { readJson } from './json-body.ts';
import { ITEM_BYTES, type Reserve } from './reserve.ts';
import type { Call, Route } from './route.ts';

const DEFAULT_MAX_BYTES = 64 * KB;
const PATH_PARAMETER = /:\w+/g;
const NOTHING = z.strictObject({});

/** Whose fair share a call takes from. A portal call belongs to its tenant, and the admin counts as one more project. */
const holderOf = ({ project, actor }: Caller<Project | undefined>) => ({
  project_id: project?.id ?? 'admin',
  tenant: actor.type === 'tenant' ? actor.id! : undefined,
});

/** Room for one stored thing with its body or its attempts, or for a page. A route that reads more reserves more. */
const bytesToRead = (query: unknown) =>
  Math.max(MODEST_BYTES, Math.min(MAX_PAGE_ITEMS, (query as { limit?: number } | undefined)?.limit ?? 0) * ITEM_BYTES);

function readQuery(schema: z.ZodType | undefined, url: string): unknown {
  const start = url.indexOf('?');
  if (start === -1 && !schema) return undefined;
  return validate(schema ?? NOTHING, start === -1 ? {} : { ...parseQuery(url.slice(start + 1)) }, 'query');
}

/** What a call was about. Its path is the one under /v1, also for a call from the console. */
function targetOf(pattern: string, params: Record<string, string>) {
  const last = pattern.match(PATH_PARAMETER)?.at(-1)?.slice(1);
  return {
    path: `/v1${pattern.replace(PATH_PARAMETER, (name) => encodeURIComponent(params[name.slice(1)]!))}`,
    resourceId: last && params[last],
    projectId: params.id,
  };
}

async function dispatch<Owner extends Project | undefined>(
  context: ApiContext,
  route: Route<Owner>,
  req: Request,
  caller: Caller<Owner>,
  { bytes, reserve }: Pick<Call<Owner>, 'bytes' | 'reserve'>,
  requestId: string,
): Promise<ApiResponse> {
  const { project_id: owner, tenant } = holderOf(caller);
  const idempotency = route.idempotent ? idempotencyOf(req, owner, bytes, tenant) : undefined;
  try {
    const params = req.params as Call<Owner>['params'];
    if (!Object.values(params).every(isStorable)) throw notFound('route');
    const query = route.raw ? undefined : readQuery(route.query, req.url);
    const body =
      route.raw || req.method === 'GET'
        ? undefined
        : validate(route.body ?? NOTHING, emptyListAsObject(readJson(bytes)));
    // What a call that sends holds follows from its body. Any other call reads what is stored.
    if (route.scope !== 'send') await reserve(bytesToRead(query));
    if (req.method === 'GET') stopIfHungUp(req);
    const run = () =>
      withProvenance(context.tracer, { actor: caller.actor, headers: req.headers, requestId }, (provenance) =>
        route.handle({ ...caller, params, query, body, bytes, reserve, idempotency, requestId, provenance, req }),
      );
    const { operationId: action, method, scope } = route;
    const showsContent = typeof route.showsContent === 'function' ? route.showsContent(query) : route.showsContent;
    if (!isAudited({ method, scope, showsContent }, caller.scopes)) return await run();
    const call = { caller, action, method, showsContent, ...targetOf(route.path, params), input: body, requestId };
    return await withAudit(context, call, run);
  } catch (error) {
    // A repeat shows itself by colliding with its idempotency record, or by failing a check that the first call passed.
    if (!idempotency || error instanceof StoreUnavailable) throw error;
    const first = await findResponse(context.store.db, context.store.keyring, idempotency);
    if (first) return first;
    throw error;
  }
}

/** Serves routes under `prefix`. `authenticate` throws, or says who calls and for which project. */
export function mountRoutes<Owner extends Project | undefined>(
  context: ApiContext,
  router: IRouter,
  prefix: string,
  routes: Route<Owner>[],
  authenticate: (req: Request) => Promise<Caller<Owner>>,
): void {
  for (const route of routes) {
    const [start, rest] = (prefix + route.path).split('*');
    // A pattern with no group, because express would decode what a group takes.
    const path = rest ? new RegExp(`^${start}`) : start!;
    router[route.method](path, async (req, res) => {
      const requestId = randomUUID();
      try {
        const caller = await authenticate(req);
        if (caller.project) requireScope(caller.scopes, route.scope!);
        const use = async (bytes: Buffer, reserve: Reserve) => {
          const response = await dispatch(context, route, req, caller, { bytes, reserve }, requestId);
          const schema = route.responses[response.status];
          return route.isClosed ? keepDeclared(response, schema!) : redact(response, schema, caller.scopes);
        };
        const limit = route.maxBytes ?? DEFAULT_MAX_BYTES;
        sendResponse(res, await context.bodies.withBody(req, holderOf(caller), limit, use), requestId);
      } catch (error) {
        sendError(res, error, context.log, requestId);
      }
    });
  }
}
