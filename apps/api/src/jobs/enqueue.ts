import { Batcher } from '@sendwell/core/batcher';
import { rowOf } from '@sendwell/core/delivery/factory';
import { notFound } from '@sendwell/core/errors';
import { KB } from '@sendwell/core/fields';
import { enqueuedJobSchema, enqueueJobSchema } from '@sendwell/core/jobs/schemas';
import { childLineage, cleanRequest, jobSpec, rootLineage } from '@sendwell/core/jobs/spec';
import { viewJob } from '@sendwell/core/jobs/view';
import { checkChains } from '@sendwell/store/jobs/chains';
import { type Found, lookUpForEnqueue, type Wanted } from '@sendwell/store/jobs/look-up';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';

/** Room for a 16 KB request that is indented, or spelled in escapes. */
const MAX_BODY_BYTES = 256 * KB;
const LOOK_UPS_PER_READ = 1000;

export function enqueueRoute({ store, intake }: ApiContext): Route {
  // Every enqueue asks Postgres, so that a catalogue registered through another api counts at once.
  const lookUps = new Batcher<Wanted, Found>({
    weigh: () => 1 / LOOK_UPS_PER_READ,
    flush: (wanted) => lookUpForEnqueue(store.db, wanted),
  });

  return route({
    method: 'post',
    path: '/jobs',
    operationId: 'enqueueJob',
    scope: 'send',
    summary: 'Run a background operation on behalf of a user',
    body: enqueueJobSchema,
    maxBytes: MAX_BODY_BYTES,
    idempotent: true,
    responses: { 201: enqueuedJobSchema, 200: enqueuedJobSchema.describe('The dedupe key matched a live job') },
    async handle({ project, body, idempotency, requestId, traceparent }) {
      const parentId = body.parent_job_id ?? undefined;
      const { revision, parent } = await lookUps.add({ projectId: project.id, parentId });
      if (parentId && !parent) throw notFound('parent job');
      const catalogue = await store.catalogues.at(store.db, project.id, revision);
      const lineage = parent ? childLineage(parent) : rootLineage(body, requestId);
      const spec = jobSpec(catalogue, body, lineage, store.clock.now());
      return intake.accept(project.id, {
        deliveries: [store.factory.build(project.id, { ...spec, traceparent })],
        idempotency,
        check: checkChains,
        response([accepted]) {
          const { delivery, hit } = accepted!;
          const job = viewJob(hit ?? rowOf(delivery), cleanRequest(body.request), null);
          return respond(hit ? 200 : 201, { job, deduped: hit !== undefined });
        },
      });
    },
  });
}
