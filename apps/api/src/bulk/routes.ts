import { KB } from '@sendwell/core/fields';
import { bulkCancelInput, bulkReplayInput, bulkReplayResult, bulkResult } from '@sendwell/core/requests/bulk';
import type { ApiContext } from '../context.ts';
import { route, type Route } from '../http/route.ts';
import { withIds } from '../requests/filter-keys.ts';
import { cancelAction, replayAction } from './actions.ts';
import { BulkRunner } from './runner.ts';

export const bulkRoutes = (context: ApiContext): Route[] => {
  const runner = new BulkRunner(context);
  return [
    route({
      method: 'post',
      path: '/requests/cancel',
      operationId: 'cancelRequests',
      scope: 'manage',
      summary: 'Cancel the unfinished requests that match a filter',
      body: bulkCancelInput,
      idempotent: true,
      responses: { 200: bulkResult },
      async handle({ project, body, idempotency }) {
        body.filter &&= await withIds(context, project, body.filter);
        const action = cancelAction(context.store, project, body);
        return body.dry_run ? runner.dryRun(action) : runner.run(action, idempotency);
      },
    }),
    route({
      method: 'post',
      path: '/requests/replay',
      operationId: 'replayRequests',
      scope: 'manage',
      summary: 'Replay, in order, the failed requests that match a filter and have not been replayed',
      body: bulkReplayInput,
      maxBytes: 256 * KB,
      idempotent: true,
      responses: { 200: bulkReplayResult },
      async handle({ project, body, idempotency, traceparent }) {
        body.filter &&= await withIds(context, project, body.filter);
        const action = replayAction(context.store, project, body, traceparent);
        return body.dry_run ? runner.dryRun(action) : runner.run(action, idempotency);
      },
    }),
  ];
};
