import { searchText } from '@sendwell/core/fields';
import { pageOf, paging, toPageById } from '@sendwell/core/paging';
import { projectObject } from '@sendwell/core/projects/schemas';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { adminRoute } from '@sendwell/http/route';
import { type ProjectRow, toProject } from '@sendwell/store/projects/projects';
import { searchProjects } from '@sendwell/store/projects/search';
import { z } from 'zod';

export const projectSearchRoute = ({ store, settings }: ApiContext) =>
  adminRoute({
    method: 'get',
    path: '/admin/projects',
    operationId: 'searchProjects',
    summary: 'List projects, or those that match part of a name or a whole id',
    query: z.strictObject({ ...paging('prj'), q: searchText.optional() }),
    responses: { 200: pageOf(projectObject) },
    async handle({ query: { q = '', cursor, limit } }) {
      const view = (row: ProjectRow) => toProject(row, settings.retentionDays);
      return respond(200, toPageById(await searchProjects(store.db, q, cursor, limit + 1), limit, view));
    },
  });
