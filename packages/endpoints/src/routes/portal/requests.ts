// A tenant sees the requests of their own events. What the operator sends straight to their endpoints stays hidden.
import { conflict, notFound } from '@sendwell/core/errors';
import { pageOf } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { bulkResult } from '@sendwell/core/requests/bulk';
import { laneOfEndpoint } from '@sendwell/core/requests/directory';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import type { Caller } from '@sendwell/http/auth/caller';
import { replayAction } from '@sendwell/http/bulk/actions';
import { type BulkAction, runBulk } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { findReplayable, replayOne } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { type Call, type Route, route } from '@sendwell/http/route';
import { countReplays } from '@sendwell/store/deliveries/replay-sources';
import type { z } from 'zod';
import * as portal from '../../rules/portal/schemas.ts';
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

const listEnabled = ({ prisma }: ApiContext, caller: Caller) =>
  prisma.endpoint.findMany({
    where: { ...dataOwnerOf(caller), status: { notIn: ['disabled', 'deleted'] } },
    select: { id: true },
  });

/**
 * Resending a failure for the first time is free, since the operator's own events bound it. Resending a resend takes
 * from the tenant's allowance, and is left out once that is used up.
 */
async function resendAction(
  context: ApiContext,
  call: Call<Project, undefined, z.output<typeof portal.resendInput>>,
): Promise<BulkAction> {
  const { since, endpoint_id, dry_run } = call.body;
  const endpoints = endpoint_id ? [await findEnabled(context, call, endpoint_id)] : await listEnabled(context, call);
  const lanes = endpoints.map(({ id }) => laneOfEndpoint(id));
  const allowance = allowanceOf(context, call, 'resends');
  const isFirstOnly = !dry_run && allowance.isUsedUp();
  const action = replayAction(context.store, call.project, ['request'], {
    projectId: call.project.id,
    filter: { tenant: tenantOf(call), completed_after: since },
    whereRecord: (parameters) => [
      OF_AN_EVENT,
      `queue = ANY (${parameters.add(lanes)})`,
      ...(isFirstOnly ? ['replayed_from IS NULL'] : []),
    ],
  });
  return {
    ...action,
    tenant: tenantOf(call),
    visible: visibleTo(call),
    async check(remaining) {
      if (isFirstOnly && (await remaining()) === 0) throw allowance.refusal();
      await action.check?.(remaining);
    },
    async apply(sql, kind, ids, progress) {
      const done = await action.apply(sql, kind, ids, progress);
      allowance.spend(Math.min(done.rows.length, await countReplays(sql, ids)));
      return done;
    },
  };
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
        const { id, endpoint_id } = await readOwn(context, call, call.params.id);
        await findEnabled(context, call, endpoint_id!);
        const source = await findReplayable(context, call.project, id);
        allowanceOf(context, call, 'resends').spendOne();
        return replayOne(context, { ...call, body: {} }, source);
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
      responses: { 200: bulkResult },
      handle: async (call) => runBulk(context, await resendAction(context, call), call),
    }),
  ];
}
