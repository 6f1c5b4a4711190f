import { notFound } from '@sendwell/core/errors';
import { findProjectOf } from '@sendwell/store/overview/locate';
import { z } from 'zod';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { adminRoute } from '../http/route.ts';

export const locateRoute = ({ store }: ApiContext) =>
  adminRoute({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'locateDelivery',
    summary: 'Name the project of a request, job, callback, message or schedule',
    responses: { 200: z.object({ project_id: z.string() }) },
    async handle({ params }) {
      const project_id = await findProjectOf(store.db, params.id);
      if (!project_id) throw notFound('request, job, callback, message or schedule');
      return respond(200, { project_id });
    },
  });
