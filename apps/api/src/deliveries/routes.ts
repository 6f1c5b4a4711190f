// What /requests does for requests, for every kind of delivery.
import type { Kind } from '@sendwell/core/delivery/model';
import { notFound } from '@sendwell/core/errors';
import { BAD_CURSOR, pageLimit, pageOf } from '@sendwell/core/paging';
import { commaList, filterFields, readFilter } from '@sendwell/core/requests/filter';
import { replayInput } from '@sendwell/core/requests/input';
import { ALL_KINDS, kindOfId, REPLAYABLE_KINDS } from '@sendwell/core/requests/kinds';
import { deliveryDetail, enqueuedRequest, requestSummary } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { findReplayable, MAX_REPLAY_BYTES, replayRequest } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { z } from 'zod';
import { CANCEL_RESPONSES, cancelOne } from '../requests/change.ts';

// `metadata.<key>` is a family of names, so the filters are read in a second step.
const listQuery = z.looseObject({
  kind: commaList(ALL_KINDS).optional().describe('One kind, or a comma list. By default, all of them'),
  limit: pageLimit,
  cursor: z
    .string()
    .regex(/^[a-z]{3}_[0-9a-z]{24}$/, BAD_CURSOR)
    .optional(),
});

function kindOf(id: string, among: readonly Kind[] = REPLAYABLE_KINDS) {
  const kind = kindOfId(id, among);
  if (!kind) throw notFound('delivery');
  return kind;
}

export const deliveryRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/deliveries',
    operationId: 'listDeliveries',
    scope: 'read',
    summary: 'List deliveries of every kind, newest first',
    query: listQuery,
    filters: filterFields,
    responses: { 200: pageOf(requestSummary) },
    async handle(call) {
      const { kind: kinds = ALL_KINDS, limit, cursor, ...filters } = call.query;
      const filter = readFilter(await resolveFilterKeys(context, call.project, filters));
      return respond(200, await readPage(context, call, { kinds, filter, limit, cursor }));
    },
  }),
  route({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'getDelivery',
    scope: 'read',
    summary: 'Show a delivery of any kind with its attempts',
    responses: { 200: deliveryDetail },
    handle: async ({ project, params: { id } }) =>
      respond(200, await readDetail(context, project, id, kindOf(id, ALL_KINDS))),
  }),
  route({
    method: 'post',
    path: '/deliveries/:id/cancel',
    operationId: 'cancelDelivery',
    scope: 'manage',
    summary: 'Cancel a request, a callback or a QStash message',
    responses: CANCEL_RESPONSES,
    handle: ({ project, params: { id } }) => cancelOne(context, project, id, kindOf(id)),
  }),
  route({
    method: 'post',
    path: '/deliveries/:id/replay',
    operationId: 'replayDelivery',
    scope: 'manage',
    summary: 'Send a finished request, callback or QStash message again, under a new id',
    body: replayInput,
    maxBytes: MAX_REPLAY_BYTES,
    idempotent: true,
    responses: { 201: enqueuedRequest },
    async handle(call) {
      const { id } = call.params;
      return replayRequest(context, call, await findReplayable(context, call.project, id, kindOf(id)));
    },
  }),
];
