import { KB } from '@sendwell/core/bytes';
import { notFound } from '@sendwell/core/errors';
import { namePaging, writeCursor } from '@sendwell/core/name-cursor';
import { pageOf, toPage } from '@sendwell/core/paging';
import { deletedByName } from '@sendwell/core/projects/schemas';
import { eventTypeName } from '@sendwell/core/requests/names';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { createsOnly, inUse } from '@sendwell/http/create-only';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { describedType, eventTypeInput, eventTypeObject, viewEventType } from '../../rules/events/schemas.ts';
import {
  createEventType,
  deleteEventType,
  findEventType,
  listEventTypes,
  saveEventType,
} from '../../store/events/types.ts';

export const listEventTypesRoute = ({ prisma }: ApiContext) =>
  route({
    method: 'get',
    path: '/event-types',
    operationId: 'listEventTypes',
    scope: 'read',
    summary: 'List the described event types, by name',
    query: namePaging,
    responses: { 200: pageOf(eventTypeObject) },
    async handle({ project, query: { cursor, limit } }) {
      const rows = await listEventTypes(prisma, project.id, cursor?.name, limit + 1);
      return respond(
        200,
        toPage(rows, limit, viewEventType, ({ name }) => writeCursor({ rank: 0, name })),
      );
    },
  });

export const eventTypeRoutes = (context: ApiContext): Route[] => [
  listEventTypesRoute(context),
  route({
    method: 'get',
    path: '/event-types/:name',
    operationId: 'getEventType',
    scope: 'read',
    summary: 'Show the description of an event type',
    responses: { 200: eventTypeObject },
    async handle({ project, params }) {
      const row = await findEventType(context.prisma, { project_id: project.id, name: params.name! });
      if (!row) throw notFound('event type');
      return respond(200, viewEventType(row));
    },
  }),
  route({
    method: 'put',
    path: '/event-types/:name',
    operationId: 'putEventType',
    scope: 'manage',
    summary: 'Describe an event type for the portal. Events of any type can be sent without this',
    body: eventTypeInput,
    maxBytes: 256 * KB,
    upserts: true,
    responses: { 200: eventTypeObject },
    async handle({ project, params, body, req }) {
      const ref = { project_id: project.id, name: validate(eventTypeName, params.name, 'name') };
      const data = { ...describedType(body), updated_at: new Date(context.store.clock.now()) };
      const row = await (createsOnly(req) ? createEventType : saveEventType)(context.prisma, ref, data);
      if (!row) throw inUse('name', 'It is described already');
      return respond(200, viewEventType(row));
    },
  }),
  route({
    method: 'delete',
    path: '/event-types/:name',
    operationId: 'deleteEventType',
    scope: 'manage',
    summary: 'Delete the description of an event type. Subscriptions to it stay',
    responses: { 200: deletedByName },
    async handle({ project, params: { name } }) {
      if (!(await deleteEventType(context.prisma, { project_id: project.id, name: name! })))
        throw notFound('event type');
      return respond(200, { name, deleted: true });
    },
  }),
];
