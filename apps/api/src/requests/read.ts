import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { paging } from '@sendwell/core/paging';
import { historyCutoff } from '@sendwell/core/projects/project';
import { documentedFilters, readFilter } from '@sendwell/core/requests/filter';
import { requestDetail, requestPage } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readDetail, readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { hasFinishedBefore } from '@sendwell/store/lists/list';
import { z } from 'zod';

// `metadata.<key>` is a family of names, so the filters are read in a second step.
const listQuery = z.looseObject(paging(ID_PREFIX.request));

export const readRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/requests',
    operationId: 'listRequests',
    scope: 'read',
    summary: 'List requests, newest first',
    query: listQuery,
    filters: documentedFilters,
    responses: { 200: requestPage },
    async handle(call) {
      const {
        project,
        query: { limit, cursor, ...filters },
      } = call;
      const filter = readFilter(await resolveFilterKeys(context, project, filters));
      const { db, clock } = context.store;
      const cutoff = historyCutoff(project, clock.now());
      const [page, has_hidden_history] = await Promise.all([
        readPage(context, call, { kinds: ['request'], filter, cursor, limit }),
        hasFinishedBefore(db, project.id, 'request', cutoff),
      ]);
      return respond(200, {
        ...page,
        history_retention_days: project.plan.history_retention_days,
        history_cutoff_at: cutoff.toISOString(),
        has_hidden_history,
      });
    },
  }),
  route({
    method: 'get',
    path: '/requests/:id',
    operationId: 'getRequest',
    scope: 'read',
    summary: 'Show a request with its attempts',
    responses: { 200: requestDetail },
    handle: async ({ project, params }) => respond(200, await readDetail(context, project, params.id)),
  }),
];
