import { ApiError, PartlyDone } from '@sendwell/core/errors';
import { pageOf } from '@sendwell/core/paging';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { statsRoute } from '@sendwell/http/stats';
import { z } from 'zod';
import { portalEndpointObject, viewPortalEndpoint } from '../../rules/endpoints/objects.ts';
import { portalEndpointInput, portalEndpointPatch } from '../../rules/endpoints/schemas.ts';
import * as portal from '../../rules/portal/schemas.ts';
import { endpointsOf, sharedEndpointRoutes } from '../endpoints/shared-routes.ts';
import { sharedEventRoutes } from '../events/read.ts';
import { listEventTypesRoute } from '../events/types.ts';
import { dataOwnerOf } from '../owner.ts';
import { allowanceOf } from './allowance.ts';
import { portalRequestRoutes } from './requests.ts';

/** The operator's plan is none of a tenant's business. A tenant's own allowance has no details, and is shown. */
export function hidePlan(error: unknown): never {
  if (!(error instanceof ApiError) || error.code !== 'plan_limit_exceeded' || !error.details) throw error;
  const plain = new ApiError(error.code, 'A limit has been reached. Try again later');
  throw error instanceof PartlyDone ? new PartlyDone(plain, error.count) : plain;
}

const forTenant = (context: ApiContext, shared: Route): Route => ({
  ...shared,
  isClosed: true,
  handle(call) {
    if (shared.operationId === 'testEndpoint') allowanceOf(context, call, 'tests').spendOne();
    return shared.handle(call).catch(hidePlan);
  },
});

/** All that a portal link opens. */
export const portalRoutes = (context: ApiContext): Route[] =>
  [
    ...sharedEndpointRoutes(context, {
      filter: portal.portalEndpointFilter,
      input: portalEndpointInput,
      patch: portalEndpointPatch,
      object: portalEndpointObject,
      created: portalEndpointObject.extend({ secret: z.string() }),
      view: viewPortalEndpoint,
      sample: portal.portalEnqueued,
    }),
    route({
      method: 'get',
      path: '/endpoints/:id',
      operationId: 'getEndpoint',
      scope: 'read',
      summary: 'Show an endpoint',
      responses: { 200: portalEndpointObject },
      handle: async (call) => respond(200, viewPortalEndpoint(await endpointsOf(context, call).show(call.params.id))),
    }),
    ...sharedEventRoutes(context, {
      filter: portal.portalEventFilter,
      page: pageOf(portal.portalListedEvent),
      alwaysPreviews: true,
      detail: portal.portalEventDetail,
    }),
    listEventTypesRoute(context),
    statsRoute(context, portal.portalStatsFilter, dataOwnerOf),
    route({
      method: 'get',
      path: '/link',
      operationId: 'getLink',
      scope: 'read',
      summary: 'Show what this link may do',
      responses: { 200: portal.portalSession },
      handle: async ({ scopes }) => respond(200, { read_only: !scopes.includes('manage') }),
    }),
    ...portalRequestRoutes(context),
  ].map((shared) => forTenant(context, shared));
