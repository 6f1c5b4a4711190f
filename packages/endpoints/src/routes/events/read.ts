import { notFound } from '@sendwell/core/errors';
import { pageOf } from '@sendwell/core/paging';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import type { ApiContext } from '@sendwell/http/context';
import { readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { ITEM_BYTES, readReserved } from '@sendwell/http/reserve';
import { type Call, type Route, route } from '@sendwell/http/route';
import type { z } from 'zod';
import {
  eventDetail,
  eventFilter,
  type EventFilter,
  eventPayload,
  listedEvent,
  viewEvent,
} from '../../rules/events/schemas.ts';
import { findEvent } from '../../store/events/find.ts';
import { readEventBody } from '../../store/events/payloads.ts';
import { dataOwnerOf } from '../owner.ts';
import { readEventPage } from './list.ts';

const MAX_REQUESTS_SHOWN = 1000;

/** An event with its requests, oldest first. An event that is older than the plan's history is shown while any of its requests is. */
async function readEvent(context: ApiContext, call: Call<Project>, limit: number) {
  const { id } = call.params;
  const event = await findEvent(context.prisma, dataOwnerOf(call), id);
  if (!event) throw notFound('event');
  // Replays add to an event's requests, so their number is not known before.
  const { items } = await readReserved(
    call.reserve,
    () => readPage(context, call, { kinds: ['request'], filter: { event_id: id }, limit }),
    (page) => page.items.length * ITEM_BYTES,
  );
  if (event.created_at < historyCutoff(call.project, context.store.clock.now()) && items.length === 0)
    throw notFound('event');
  return { event, requests: items.reverse() };
}

const eventPayloadRoute = (context: ApiContext) =>
  route({
    method: 'get',
    path: '/events/:id/payload',
    operationId: 'getEventPayload',
    scope: 'payloads',
    summary: 'Read the body that the endpoints are sent. Each read is listed in the audit',
    responses: { 200: eventPayload },
    async handle(call) {
      const { event } = await readEvent(context, call, 1);
      const ref = { project_id: call.project.id, id: event.id };
      const { body, call: head } = await readEventBody(context.store, ref, call.reserve);
      const content_type = head ? (head.headers['content-type'] ?? null) : 'application/json';
      return respond(200, { content_type, body_base64: body.toString('base64'), call: head });
    },
  });

/** What callers may give and see. A tenant has fewer fields than the operator. */
interface Shapes {
  filter: z.ZodType<EventFilter>;
  page: z.ZodType;
  detail: z.ZodType;
  alwaysPreviews: boolean;
}

/** The routes that both /v1 and the portal have. */
export const sharedEventRoutes = (context: ApiContext, shapes: Shapes): Route[] => [
  route({
    method: 'get',
    path: '/events',
    operationId: 'listEvents',
    scope: 'read',
    summary: 'List or search events, newest first',
    query: shapes.filter,
    showsContent: (query) => shapes.alwaysPreviews || !!(query as EventFilter).q,
    responses: { 200: shapes.page },
    handle: async (call) => respond(200, await readEventPage(context, call, shapes.alwaysPreviews)),
  }),
  route({
    method: 'get',
    path: '/events/:id',
    operationId: 'getEvent',
    scope: 'read',
    summary: 'Show an event with its requests',
    responses: { 200: shapes.detail },
    async handle(call) {
      const { event, requests } = await readEvent(context, call, MAX_REQUESTS_SHOWN);
      return respond(200, { ...viewEvent(event), requests });
    },
  }),
  eventPayloadRoute(context),
];

export const eventRoutes = (context: ApiContext) =>
  sharedEventRoutes(context, {
    filter: eventFilter,
    page: pageOf(listedEvent),
    detail: eventDetail,
    alwaysPreviews: false,
  });
