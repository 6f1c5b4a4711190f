import { notFound } from '@sendwell/core/errors';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { adminRoute } from '@sendwell/http/route';
import { findProjectOf } from '@sendwell/store/overview/locate';
import { z } from 'zod';

export const locateRoute = ({ store }: ApiContext) =>
  adminRoute({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'locateDelivery',
    summary: 'Name the project of a delivery, run, endpoint, event or schedule',
    responses: { 200: z.object({ project_id: z.string() }) },
    async handle({ params }) {
      const project_id = await findProjectOf(store.db, params.id);
      if (!project_id) throw notFound('delivery, run, endpoint, event or schedule');
      return respond(200, { project_id });
    },
  });
