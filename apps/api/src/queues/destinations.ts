import { namePaging, writeCursor } from '@sendwell/core/name-cursor';
import { toPage } from '@sendwell/core/paging';
import { viewDestination } from '@sendwell/core/queues/objects';
import { destinationPage } from '@sendwell/core/queues/schemas';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { inSnapshot } from '@sendwell/store/queues/backlog';
import { listDestinations } from '@sendwell/store/queues/list-destinations';

export const destinationRoute = ({ store: { db, clock } }: ApiContext) =>
  route({
    method: 'get',
    path: '/destinations',
    operationId: 'listDestinations',
    scope: 'read',
    summary: 'List, by origin, the health and backlog of destinations that were tried lately or have work due',
    query: namePaging,
    responses: { 200: destinationPage },
    async handle({ project, query: { limit, cursor } }) {
      const rows = await inSnapshot(db, (sql) => listDestinations(sql, project.id, cursor?.name ?? '', limit + 1));
      const page = toPage(
        rows,
        limit,
        (row) => viewDestination(row, row.backlog, clock.now()),
        (row) => writeCursor({ rank: 0, name: row.origin }),
      );
      return respond(200, page);
    },
  });
