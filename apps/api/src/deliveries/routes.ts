// The list and the detail of deliveries of every kind.
import { BAD_CURSOR, pageLimit, pageOf } from '@sendwell/core/paging';
import { commaList, documentedFilters, readFilter } from '@sendwell/core/requests/filter';
import { ALL_KINDS, kindOf } from '@sendwell/core/requests/kinds';
import { deliveryDetail, requestSummary } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { z } from 'zod';

// `metadata.<key>` is a family of names, so the filters are read in a second step.
const listQuery = z.looseObject({
  kind: commaList(ALL_KINDS).optional().describe('One kind, or a comma list. By default, all of them'),
  limit: pageLimit,
  cursor: z
    .string()
    .regex(/^[a-z]{3}_[0-9a-z]{24}$/, BAD_CURSOR)
    .optional(),
});

export const deliveryRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/deliveries',
    operationId: 'listDeliveries',
    scope: 'read',
    summary: 'List deliveries of every kind, newest first',
    query: listQuery,
    filters: documentedFilters,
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
    handle: async ({ project, params: { id } }) => respond(200, await readDetail(context, project, id, kindOf(id))),
  }),
];
