import { type Delivery, ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import { notFound } from '@sendwell/core/errors';
import { pageOf, paging, toPageById } from '@sendwell/core/fields';
import { readFilter } from '@sendwell/core/requests/filter';
import { requestDetail, requestSummary, viewDetail, viewSummary } from '@sendwell/core/requests/objects';
import { findDetail } from '@sendwell/store/deliveries/find';
import { listDeliveries } from '@sendwell/store/deliveries/list';
import { findProjectOf } from '@sendwell/store/overview/locate';
import { z } from 'zod';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { adminRoute, route, type Route } from '../http/route.ts';

const PATHS: [string, Kind][] = [
  ['/callbacks', 'callback'],
  ['/messages', 'message'],
  ['/message-callbacks', 'message_callback'],
];

/** The kinds that /v1 does not list, with the filters and in the shape of requests. */
export const otherKindRoutes = ({ store: { db, clock } }: ApiContext): Route[] =>
  PATHS.flatMap(([path, kind]) => [
    route({
      method: 'get',
      path,
      operationId: `list_${kind}`,
      scope: 'read',
      summary: 'List them, newest first',
      query: z.looseObject(paging(ID_PREFIX[kind])),
      responses: { 200: pageOf(requestSummary) },
      async handle({ project, query: { limit, cursor, ...filters } }) {
        const listing = { projectId: project.id, kind, filter: readFilter(filters), cursor, limit: limit + 1 };
        const view = (row: Delivery) => viewSummary(row, clock.now());
        return respond(200, toPageById(await listDeliveries(db, listing), limit, view));
      },
    }),
    route({
      method: 'get',
      path: `${path}/:id`,
      operationId: `get_${kind}`,
      scope: 'read',
      summary: 'Show one with its attempts',
      responses: { 200: requestDetail },
      async handle({ project, params }) {
        const row = await findDetail(db, { projectId: project.id, kind, id: params.id });
        if (!row) throw notFound(kind.replace('_', ' '));
        return respond(200, viewDetail(row, clock.now()));
      },
    }),
  ]);

export const locateRoute = ({ store }: ApiContext) =>
  adminRoute({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'locateDelivery',
    summary: 'Name the project of a request, job, callback or message',
    responses: { 200: z.object({ project_id: z.string() }) },
    async handle({ params }) {
      const project_id = await findProjectOf(store.db, params.id);
      if (!project_id) throw notFound('request, job, callback or message');
      return respond(200, { project_id });
    },
  });
