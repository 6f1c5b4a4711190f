import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import { notFound } from '@sendwell/core/errors';
import { pageOf, paging, toPageById } from '@sendwell/core/fields';
import { historyCutoff } from '@sendwell/core/projects/project';
import { readFilter } from '@sendwell/core/requests/filter';
import { requestDetail, requestSummary, viewSummary } from '@sendwell/core/requests/objects';
import { listSummaries } from '@sendwell/store/lists/list';
import { findProjectOf } from '@sendwell/store/overview/locate';
import { z } from 'zod';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { adminRoute, route, type Route } from '../http/route.ts';
import { readDetail } from '../requests/read.ts';

const PATHS: [string, Kind][] = [
  ['/callbacks', 'callback'],
  ['/messages', 'message'],
  ['/message-callbacks', 'message_callback'],
];

/** The kinds that /v1 does not list, with the filters and in the shape of requests. */
export const otherKindRoutes = (context: ApiContext): Route[] =>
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
        const now = context.store.clock.now();
        const cutoff = historyCutoff(project, now);
        const listing = { projectId: project.id, kind, filter: readFilter(filters), cutoff, cursor, limit: limit + 1 };
        return respond(
          200,
          toPageById(await listSummaries(context.store.db, listing), limit, (row) => viewSummary(row, now)),
        );
      },
    }),
    route({
      method: 'get',
      path: `${path}/:id`,
      operationId: `get_${kind}`,
      scope: 'read',
      summary: 'Show one with its attempts',
      responses: { 200: requestDetail },
      handle: async ({ project, params }) => respond(200, await readDetail(context, project, params.id, kind)),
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
