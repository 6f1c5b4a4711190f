// A tenant sees the requests of their own events. What the operator sends straight to their endpoints stays hidden.
import { conflict, notFound } from '@sendwell/core/errors';
import { pageOf } from '@sendwell/core/paging';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import type { Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { findReplayable, replayOne } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import * as portal from '../../rules/portal/schemas.ts';
import { waitingForTenant } from '../../rules/portal/waiting.ts';
import { endpointsOf } from '../endpoints/shared-routes.ts';
import { dataOwnerOf } from '../owner.ts';
import { allowanceOf } from './allowance.ts';

const OF_AN_EVENT = 'event_id IS NOT NULL';

const tenantOf = (caller: Caller) => dataOwnerOf(caller).tenant!;

const visibleTo = (caller: Caller, filter?: RequestFilter) => ({
  filter: { ...filter, tenant: tenantOf(caller) },
  whereRecord: () => [OF_AN_EVENT],
});

async function readOwn(context: ApiContext, caller: Caller, id: string) {
  const detail = await readDetail(context, caller.project, id);
  if (detail.tenant !== tenantOf(caller) || !detail.event_id) throw notFound('request');
  return detail;
}

// A resend to a disabled endpoint would only fail again.
async function findEnabled(context: ApiContext, caller: Caller, endpointId: string) {
  const endpoint = await endpointsOf(context, caller).find(endpointId);
  if (endpoint.status === 'disabled') throw conflict('This endpoint is disabled. Enable it first');
  return endpoint;
}

export function portalRequestRoutes(context: ApiContext): Route[] {
  return [
    route({
      method: 'get',
      path: '/requests',
      operationId: 'listRequests',
      scope: 'read',
      summary: "List the deliveries of the tenant's events, newest first",
      query: portal.portalRequestFilter,
      responses: { 200: pageOf(portal.portalRequest) },
      async handle(call) {
        const { limit, cursor, ...filter } = call.query;
        const page = await readPage(context, call, { kinds: ['request'], ...visibleTo(call, filter), cursor, limit });
        return respond(200, page);
      },
    }),
    route({
      method: 'get',
      path: '/requests/:id',
      operationId: 'getRequest',
      scope: 'read',
      summary: 'Show a delivery with its attempts',
      responses: { 200: portal.portalRequestDetail },
      async handle(call) {
        const detail = await readOwn(context, call, call.params.id);
        return respond(200, { ...detail, waiting: waitingForTenant(detail.waiting) });
      },
    }),
    route({
      method: 'post',
      path: '/requests/:id/replay',
      operationId: 'replayRequest',
      scope: 'manage',
      summary: 'Send a finished delivery again',
      idempotent: true,
      responses: { 201: portal.portalEnqueued },
      async handle(call) {
        const { id, endpoint_id, test } = await readOwn(context, call, call.params.id);
        if (test) throw conflict('A test is not sent again. Send a new one');
        await findEnabled(context, call, endpoint_id!);
        const source = await findReplayable(context, call.project, id);
        allowanceOf(context, call, 'resends').spendOne();
        return replayOne(context, { ...call, body: {} }, source);
      },
    }),
  ];
}
