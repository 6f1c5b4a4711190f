// The routes of endpoints that both /v1 and the portal have.
import { pageOf, toPage } from '@sendwell/core/paging';
import { deletedObject } from '@sendwell/core/projects/schemas';
import type { Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { createsOnly } from '@sendwell/http/create-only';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import type { z } from 'zod';
import { endpointSecrets, type EndpointState } from '../../rules/endpoints/objects.ts';
import {
  type EndpointFilter,
  type EndpointPatch,
  endpointRotation,
  MAX_ENDPOINT_BYTES,
} from '../../rules/endpoints/schemas.ts';
import { sampleEventInput } from '../../rules/events/schemas.ts';
import { sendSample } from '../events/sample.ts';
import { recoverRoute } from './recover.ts';
import { Endpoints } from './service.ts';

/** What callers may give and see. A tenant has fewer fields than the operator. */
interface Shapes {
  filter: z.ZodType<EndpointFilter>;
  input: z.ZodType<EndpointPatch & { url: string }>;
  patch: z.ZodType<EndpointPatch>;
  object: z.ZodType;
  created: z.ZodType;
  view: (state: EndpointState) => object;
  sample: z.ZodType;
}

export const endpointsOf = (context: ApiContext, caller: Caller) => new Endpoints(context, caller);

const pauseRoute = (context: ApiContext, shapes: Shapes, action: 'pause' | 'resume', summary: string) =>
  route({
    method: 'post',
    path: `/endpoints/:id/${action}`,
    operationId: `${action}Endpoint`,
    scope: 'manage',
    summary,
    responses: { 200: shapes.object },
    handle: async (call) =>
      respond(200, shapes.view(await endpointsOf(context, call).setPaused(call.params.id, action === 'pause'))),
  });

export const sharedEndpointRoutes = (context: ApiContext, shapes: Shapes): Route[] => [
  route({
    method: 'post',
    path: '/endpoints',
    operationId: 'createEndpoint',
    scope: 'manage',
    summary: 'Create an endpoint, or update the one that has this key',
    body: shapes.input,
    maxBytes: MAX_ENDPOINT_BYTES,
    idempotent: true,
    upserts: true,
    responses: {
      201: shapes.created,
      200: shapes.created.describe('The key matched an endpoint, which kept its secret'),
    },
    handle: (call) =>
      endpointsOf(context, call).create(call.body, createsOnly(call.req), {
        idempotency: call.idempotency,
        response: (state, isNew) =>
          respond(isNew ? 201 : 200, { ...shapes.view(state), secret: state.credentials.secret.current }),
      }),
  }),
  route({
    method: 'get',
    path: '/endpoints',
    operationId: 'listEndpoints',
    scope: 'read',
    summary: 'List endpoints, newest first',
    query: shapes.filter,
    responses: { 200: pageOf(shapes.object) },
    async handle(call) {
      const states = await endpointsOf(context, call).list(call.query, call.reserve);
      return respond(
        200,
        toPage(states, call.query.limit, shapes.view, ({ endpoint }) => endpoint.id),
      );
    },
  }),
  route({
    method: 'patch',
    path: '/endpoints/:id',
    operationId: 'updateEndpoint',
    scope: 'manage',
    summary: 'Change an endpoint, also for the work that is waiting. What is omitted is kept, and null clears',
    body: shapes.patch,
    maxBytes: MAX_ENDPOINT_BYTES,
    responses: { 200: shapes.object },
    handle: (call) =>
      endpointsOf(context, call).update(call.params.id, call.body, {
        response: (state) => respond(200, shapes.view(state)),
      }),
  }),
  route({
    method: 'delete',
    path: '/endpoints/:id',
    operationId: 'deleteEndpoint',
    scope: 'manage',
    summary: 'Delete an endpoint, and cancel its waiting work',
    responses: { 200: deletedObject },
    handle: async (call) =>
      respond(200, { id: await endpointsOf(context, call).delete(call.params.id), deleted: true }),
  }),
  pauseRoute(context, shapes, 'pause', 'Start no more attempts. Its work waits, and new work is still accepted'),
  pauseRoute(context, shapes, 'resume', 'Resume an endpoint that is paused or disabled'),
  recoverRoute(context),
  route({
    method: 'post',
    path: '/endpoints/:id/test',
    operationId: 'testEndpoint',
    scope: 'manage',
    summary: 'Send one sample event to this endpoint alone, with one attempt',
    body: sampleEventInput,
    idempotent: true,
    responses: { 201: shapes.sample },
    handle: async (call) => sendSample(context, call, await endpointsOf(context, call).find(call.params.id)),
  }),
  route({
    method: 'get',
    path: '/endpoints/:id/secret',
    operationId: 'getEndpointSecret',
    scope: 'manage',
    summary: "Show the secrets that sign an endpoint's requests",
    responses: { 200: endpointSecrets },
    handle: async (call) => respond(200, await endpointsOf(context, call).secrets(call.params.id)),
  }),
  route({
    method: 'post',
    path: '/endpoints/:id/secret/rotate',
    operationId: 'rotateEndpointSecret',
    scope: 'manage',
    summary: "Replace an endpoint's secret. The old one signs for 24 more hours",
    body: endpointRotation,
    idempotent: true,
    responses: { 200: endpointSecrets },
    handle: (call) =>
      endpointsOf(context, call).rotate(call.params.id, call.body.secret ?? undefined, call.idempotency),
  }),
];
