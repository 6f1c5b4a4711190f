import { notFound } from '@sendwell/core/errors';
import { newId } from '@sendwell/core/ids';
import type { Project } from '@sendwell/core/projects/project';
import { tenantName } from '@sendwell/core/requests/names';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import type { Sql } from '@sendwell/store/db/sql';
import { eraseLater, postponeErasure } from '@sendwell/store/erasure/pending';
import { z } from 'zod';
import { findEvent } from '../../store/events/find.ts';
import { emptyEndpoints, endpointsEraser, type Subject } from '../../store/tenants/erase.ts';

const erased = z.object({
  erased: z.literal(true),
  count: z.int().describe('How many deliveries were erased, replays and callbacks included'),
});

/** `begin` runs in the commit that records the erasure. From then on it is finished whatever happens to this process. */
async function erase(
  { store, bulkTurns, wakeups }: ApiContext,
  { id: project_id }: Project,
  begin: (sql: Sql) => Promise<Subject>,
) {
  const id = newId('ers', store.clock.now());
  const subject = await store.db.transaction(async (sql) => {
    const given = await begin(sql);
    await eraseLater(sql, project_id, id, store.keyring.sealText(JSON.stringify(given), project_id));
    return given;
  });
  const steps = endpointsEraser(store).erase(project_id, subject, (each) => wakeups.publish(each));
  for (let count = 0; ;) {
    const step = await bulkTurns.run({ project_id }, () => steps.next());
    if (step.done) return respond(200, { erased: true, count });
    count += step.value;
    if (step.value > 0) await postponeErasure(store.db, id);
  }
}

export const eraseRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'delete',
    path: '/tenants/:tenant',
    operationId: 'eraseTenant',
    scope: 'manage',
    summary: "Erase a tenant's endpoints, links, events and deliveries",
    responses: { 200: erased },
    handle({ project, params }) {
      const tenant = validate(tenantName, params.tenant, 'tenant');
      return erase(context, project, async (sql) => ({
        tenant,
        endpoint_ids: await emptyEndpoints(sql, project.id, tenant),
        until: Math.ceil(context.store.clock.latest()),
      }));
    },
  }),
  route({
    method: 'delete',
    path: '/events/:id',
    operationId: 'eraseEvent',
    scope: 'manage',
    summary: 'Erase an event with its deliveries',
    responses: { 200: erased },
    async handle({ project, params: { id } }) {
      if (!(await findEvent(context.prisma, { project_id: project.id }, id))) throw notFound('event');
      return erase(context, project, async () => ({ event_id: id }));
    },
  }),
];
