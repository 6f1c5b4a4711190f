import { notFound } from '@sendwell/core/errors';
import type { AddOn } from '@sendwell/http/add-on';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { adminRoute } from '@sendwell/http/route';
import { findProjectOf } from '@sendwell/store/overview/locate';
import { z } from 'zod';

export function locateRoute({ store }: ApiContext, addOns: AddOn[]) {
  const locators = addOns.map((addOn) => addOn.locators ?? {});
  return adminRoute({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'locateDelivery',
    summary: 'Name the project of what an id names',
    responses: { 200: z.object({ project_id: z.string() }) },
    async handle({ params }) {
      const project_id = await findProjectOf(store.db, params.id, locators);
      if (!project_id) throw notFound('id in any project');
      return respond(200, { project_id });
    },
  });
}
