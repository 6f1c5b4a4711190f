// A tenant sees the requests of their own events. What the operator sends straight to their endpoints stays hidden.
import { endpointOfLane, laneOfEndpoint } from '@sendwell/core/endpoints/lane';
import { MAX_ENDPOINTS_PER_TENANT } from '@sendwell/core/endpoints/model';
import { conflict, notFound } from '@sendwell/core/errors';
import { pageOf, toPageById } from '@sendwell/core/paging';
import * as portal from '@sendwell/core/portal/schemas';
import { historyCutoff } from '@sendwell/core/projects/project';
import { bulkReplayResult } from '@sendwell/core/requests/bulk';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import { viewSummary } from '@sendwell/core/requests/objects';
import { iso } from '@sendwell/core/time';
import { listEndpoints } from '@sendwell/store/endpoints/find';
import { listSummaries } from '@sendwell/store/lists/list';
import type { Parameters } from '@sendwell/store/sql';
import { type Caller, dataOwnerOf } from '../auth/caller.ts';
import { replayAction } from '../bulk/actions.ts';
import { BulkRunner } from '../bulk/runner.ts';
import type { ApiContext } from '../context.ts';
import { endpointsOf } from '../endpoints/shared-routes.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { readDetail } from '../requests/read.ts';
import { findReplayable, replayRequest } from '../requests/replay.ts';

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

async function listEnabled({ store }: ApiContext, caller: Caller) {
  const endpoints = await listEndpoints(store.db, dataOwnerOf(caller), { limit: MAX_ENDPOINTS_PER_TENANT });
  return endpoints.filter(({ status }) => status !== 'disabled');
}

export function portalRequestRoutes(context: ApiContext): Route[] {
  const runner = new BulkRunner(context);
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
        const now = context.store.clock.now();
        const rows = await listSummaries(context.store.db, {
          projectId: call.project.id,
          kind: 'request',
          ...visibleTo(call, filter),
          cutoff: historyCutoff(call.project, now),
          cursor,
          limit: limit + 1,
        });
        return respond(
          200,
          toPageById(rows, limit, (row) => viewSummary(row, now)),
        );
      },
    }),
    route({
      method: 'get',
      path: '/requests/:id',
      operationId: 'getRequest',
      scope: 'read',
      summary: 'Show a delivery with its attempts',
      responses: { 200: portal.portalRequestDetail },
      handle: async (call) => respond(200, await readOwn(context, call, call.params.id)),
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
        const { id, queue } = await readOwn(context, call, call.params.id);
        await findEnabled(context, call, endpointOfLane(queue)!);
        return replayRequest(context, { ...call, body: {} }, await findReplayable(context, call.project, id));
      },
    }),
    route({
      method: 'post',
      path: '/requests/replay',
      operationId: 'replayRequests',
      scope: 'manage',
      summary: 'Send again, in order, the deliveries that have failed since a time and have not been resent',
      body: portal.resendInput,
      idempotent: true,
      responses: { 200: bulkReplayResult },
      async handle(call) {
        const { since, endpoint_id, dry_run, counted } = call.body;
        const endpoints = endpoint_id
          ? [await findEnabled(context, call, endpoint_id)]
          : await listEnabled(context, call);
        const lanes = endpoints.map(({ id }) => laneOfEndpoint(id));
        const input = { filter: { tenant: tenantOf(call), completed_after: iso(since.at) } };
        const inLanes = (parameters: Parameters) => [OF_AN_EVENT, `queue = ANY (${parameters.add(lanes)})`];
        const action = replayAction(context, call.project, 'request', input, undefined, inLanes);
        return runner.run({ ...action, visible: visibleTo(call) }, { dry_run, counted }, call.idempotency);
      },
    }),
  ];
}
