import { KB } from '@sendwell/core/bytes';
import { rowOf } from '@sendwell/core/delivery/factory';
import { notFound } from '@sendwell/core/errors';
import { type EnqueuedJob, enqueuedJobSchema, type EnqueueJob, enqueueJobSchema } from '@sendwell/core/jobs/schemas';
import { childLineage, cleanRequest, jobSpec, rootLineage } from '@sendwell/core/jobs/spec';
import { viewJob } from '@sendwell/core/jobs/view';
import type { Project } from '@sendwell/core/projects/project';
import { acceptItems, type PreparedItems } from '@sendwell/http/accept/items';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { type Call, type Route, route } from '@sendwell/http/route';
import { Batcher } from '@sendwell/runtime/batcher';
import { catalogues } from '@sendwell/store/jobs/catalogues';
import { checkChains } from '@sendwell/store/jobs/chains';
import { type EnqueueFacts, type EnqueueLookUp, lookUpForEnqueue } from '@sendwell/store/jobs/look-up';

/** Room for a 16 KB request that is indented, or spelled in escapes. */
const MAX_BODY_BYTES = 256 * KB;
const LOOK_UPS_PER_READ = 1000;

export function enqueueRoute(context: ApiContext): Route {
  const { store } = context;
  // Every enqueue asks Postgres, so that a catalogue registered through another api counts at once.
  const lookUps = new Batcher<EnqueueLookUp, EnqueueFacts>({
    weigh: () => 1 / LOOK_UPS_PER_READ,
    flush: (wanted) => lookUpForEnqueue(store.db, wanted),
  });

  async function prepare(call: Call<Project, unknown, EnqueueJob>): Promise<PreparedItems<EnqueuedJob>> {
    const { project, body, requestId, provenance } = call;
    const parentId = body.parent_job_id ?? undefined;
    const { revision, parent } = await lookUps.add({ projectId: project.id, parentId });
    if (parentId && !parent) throw notFound('parent job');
    const catalogue = await catalogues.at(store.db, project.id, revision);
    const lineage = parent ? childLineage(parent) : rootLineage(body, requestId);
    const spec = jobSpec(catalogue, body, lineage, store.clock.now());
    return {
      deliveries: [store.factory.build(project.id, spec, provenance())],
      check: checkChains,
      views: (accepted) =>
        accepted.map(({ delivery, hit }) => ({
          job: viewJob(hit ?? rowOf(delivery), cleanRequest(body.request), null),
          deduped: hit !== undefined,
        })),
    };
  }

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
    handle: (call) =>
      acceptItems(context, call.project.id, {
        kind: 'job',
        items: [call.body],
        idempotency: call.idempotency,
        prepare: () => prepare(call),
        response: ([enqueued]) => respond(enqueued!.deduped ? 200 : 201, enqueued),
      }),
  });
}
