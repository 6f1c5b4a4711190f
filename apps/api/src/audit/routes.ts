import { pageOf, toPageById } from '@sendwell/core/paging';
import { auditEntry, auditFilter } from '@sendwell/core/projects/audit';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { listAuditEntries } from '@sendwell/store/projects/audit';

export const auditRoutes = ({ prisma }: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/audit',
    operationId: 'listAuditEntries',
    scope: 'read',
    summary: 'List who changed what or read which payload, newest first. Sends are not listed',
    query: auditFilter,
    responses: { 200: pageOf(auditEntry) },
    async handle({ project, query }) {
      const entries = await listAuditEntries(prisma, project.id, query);
      return respond(
        200,
        toPageById(entries, query.limit, (entry) => entry),
      );
    },
  }),
];
