import type { Kind } from '@sendwell/core/delivery/model';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import * as bulk from '@sendwell/core/requests/bulk';
import { cancelAction, replayAction, retryJobsAction } from '@sendwell/http/bulk/actions';
import { BulkRunner } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { MAX_REPLAY_BYTES } from '@sendwell/http/deliveries/replay';
import { type Call, route, type Route } from '@sendwell/http/route';
import { jobSelection } from '@sendwell/store/jobs/read';
import type { z } from 'zod';

type BulkCall<Body> = Call<Project, undefined, Body>;

const SHARED = { method: 'post', scope: 'manage', idempotent: true } as const;

export const bulkRoutes = (context: ApiContext): Route[] => {
  const { store } = context;
  const runner = new BulkRunner(context);

  async function cancel({ project, body, req, idempotency }: BulkCall<bulk.BulkCancelInput>, kind: Kind) {
    body.filter &&= await resolveFilterKeys(context, project, body.filter);
    const selection = { projectId: project.id, kind, filter: bulk.readBulkFilter(body) };
    return runner.run(cancelAction(store, selection), body, { idempotency, req });
  }

  async function replay({ project, body, req, idempotency, traceparent }: BulkCall<bulk.BulkReplayInput>, kind: Kind) {
    body.filter &&= await resolveFilterKeys(context, project, body.filter);
    return runner.run(replayAction(context, project, kind, body, traceparent), body, { idempotency, req });
  }

  async function jobsOf({ project, body }: BulkCall<z.output<typeof bulk.bulkJobsInput>>, status?: 'dead') {
    bulk.requireSelection(body);
    const filter = await resolveFilterKeys(context, project, { status, ...body.filter });
    return jobSelection(project.id, filter, historyCutoff(project, store.clock.now()));
  }

  return [
    route({
      ...SHARED,
      path: '/requests/cancel',
      operationId: 'cancelRequests',
      summary: 'Cancel the unfinished requests that match a filter',
      body: bulk.bulkCancelInput,
      responses: { 200: bulk.bulkResult },
      handle: (call) => cancel(call, 'request'),
    }),
    route({
      ...SHARED,
      path: '/requests/replay',
      operationId: 'replayRequests',
      summary: 'Replay, in order, the failed requests that match a filter and have not been replayed',
      body: bulk.bulkReplayInput,
      maxBytes: MAX_REPLAY_BYTES,
      responses: { 200: bulk.bulkReplayResult },
      handle: (call) => replay(call, 'request'),
    }),
    route({
      ...SHARED,
      path: '/deliveries/cancel',
      operationId: 'cancelDeliveries',
      summary: 'Cancel the unfinished deliveries of one kind that match a filter',
      body: bulk.bulkCancelInput.extend(bulk.bulkKind),
      responses: { 200: bulk.bulkResult },
      handle: (call) => cancel(call, call.body.kind),
    }),
    route({
      ...SHARED,
      path: '/deliveries/replay',
      operationId: 'replayDeliveries',
      summary: 'Replay, in order, the failed deliveries of one kind that match a filter and have not been replayed',
      body: bulk.bulkReplayInput.extend(bulk.bulkKind),
      maxBytes: MAX_REPLAY_BYTES,
      responses: { 200: bulk.bulkReplayResult },
      handle: (call) => replay(call, call.body.kind),
    }),
    route({
      ...SHARED,
      path: '/jobs/cancel',
      operationId: 'cancelJobs',
      summary: 'Cancel the unfinished jobs that match a filter. Running ones finish, and are not retried',
      body: bulk.bulkJobsInput,
      responses: { 200: bulk.bulkResult },
      handle: async (call) => runner.run(cancelAction(store, await jobsOf(call)), call.body, call),
    }),
    route({
      ...SHARED,
      path: '/jobs/retry',
      operationId: 'retryJobs',
      summary: 'Run the dead jobs that match a filter again, or the cancelled ones if the filter says so',
      body: bulk.bulkJobsInput,
      responses: { 200: bulk.bulkRetryResult },
      handle: async (call) =>
        runner.run(retryJobsAction(store, call.project, await jobsOf(call, 'dead')), call.body, call),
    }),
  ];
};
