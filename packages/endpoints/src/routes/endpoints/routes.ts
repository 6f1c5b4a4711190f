import { viewBacklog } from '@sendwell/core/queues/objects';
import { enqueuedRequest } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { inSnapshot, queueBacklogs } from '@sendwell/store/queues/backlog';
import { createdEndpoint, endpointDetail, endpointObject, viewEndpoint } from '../../rules/endpoints/objects.ts';
import { endpointFilter, endpointInput, endpointPatch } from '../../rules/endpoints/schemas.ts';
import { endpointsOf, sharedEndpointRoutes } from './shared-routes.ts';

export const endpointRoutes = (context: ApiContext): Route[] => [
  ...sharedEndpointRoutes(context, {
    filter: endpointFilter,
    input: endpointInput,
    patch: endpointPatch,
    object: endpointObject,
    created: createdEndpoint,
    view: viewEndpoint,
    sample: enqueuedRequest,
  }),
  route({
    method: 'get',
    path: '/endpoints/:id',
    operationId: 'getEndpoint',
    scope: 'read',
    summary: 'Show an endpoint with its backlog. Its key works in place of its id',
    responses: { 200: endpointDetail },
    async handle(call) {
      const { db, clock } = context.store;
      const state = await endpointsOf(context, call).show(call.params.id);
      const lane = laneOfEndpoint(state.endpoint.id);
      const backlogs = await inSnapshot(db, (sql) => queueBacklogs(sql, call.project.id, [lane]));
      return respond(200, { ...viewEndpoint(state), ...viewBacklog(backlogs.get(lane)!, clock.now()) });
    },
  }),
];
