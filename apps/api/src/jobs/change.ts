import { conflict } from '@sendwell/core/errors';
import { cancelChainSchema, cancelledChainSchema, changedJobSchema } from '@sendwell/core/jobs/schemas';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { route, type Route } from '@sendwell/http/route';
import type { Sql } from '@sendwell/store/db/sql';
import { cancelDeliveries, type Cancellation } from '@sendwell/store/deliveries/cancel';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { cancelChain } from '@sendwell/store/jobs/chains';
import { findJob } from '@sendwell/store/jobs/read';
import { reviveIfEnded } from '@sendwell/store/jobs/revive';
import { isOverUnfinished, planLimitError } from '@sendwell/store/projects/usage';
import { openJob, visibleJob } from './read.ts';

export function changeJobRoutes(context: ApiContext): Route[] {
  const { store } = context;

  async function currentJob(sql: Sql, projectId: string, id: string) {
    const row = await findJob(sql, projectId, id);
    return row && openJob(store, row);
  }

  async function wrongStatus(sql: Sql, projectId: string, id: string, rule: string) {
    return conflict(`${rule}, and this one is ${(await currentJob(sql, projectId, id))?.status ?? 'gone'}`);
  }

  return [
    route({
      method: 'post',
      path: '/jobs/:id/retry',
      operationId: 'retryJob',
      scope: 'manage',
      summary: 'Run a dead or cancelled job again, with a fresh budget',
      idempotent: true,
      responses: { 200: changedJobSchema },
      async handle({ project, params, idempotency }) {
        const { id } = await visibleJob(store, project, params.id);
        return commitOnce(context, idempotency, async (sql) => {
          const row = await reviveIfEnded(sql, project.id, id, store.clock.now());
          if (!row) throw await wrongStatus(sql, project.id, id, 'Only a dead or cancelled job can be retried');
          return { response: respond(200, { job: openJob(store, row) }), wakeups: wakeupsAfterChange([row]) };
        }).catch(async (error: unknown) => {
          if (!isOverUnfinished(error)) throw error;
          throw await planLimitError(store.db, project.id, 1, store.clock.now(), { isFree: true });
        });
      },
    }),
    route({
      method: 'post',
      path: '/jobs/:id/cancel',
      operationId: 'cancelJob',
      scope: 'manage',
      summary: 'Cancel a pending or retrying job',
      idempotent: true,
      responses: { 200: changedJobSchema },
      async handle({ project, params, idempotency }) {
        const { id } = await visibleJob(store, project, params.id);
        const cancellation: Cancellation = {
          projectId: project.id,
          ids: [id],
          reason: 'cancelled-by-admin',
          running: 'skip',
        };
        return commitOnce(context, idempotency, async (sql) => {
          const { rows, wakeups } = await cancelDeliveries(sql, store, cancellation);
          if (rows.length === 0)
            throw await wrongStatus(sql, project.id, id, 'Only a pending or retrying job can be cancelled');
          return { response: respond(200, { job: await currentJob(sql, project.id, id) }), wakeups };
        });
      },
    }),
    route({
      method: 'post',
      path: '/jobs/cancel-chain',
      operationId: 'cancelChain',
      scope: 'manage',
      summary: 'Cancel the jobs of a chain, and refuse their children',
      body: cancelChainSchema,
      idempotent: true,
      responses: { 200: cancelledChainSchema },
      handle: ({ project, body, idempotency }) =>
        commitOnce(context, idempotency, async (sql) => {
          const { rows, wakeups } = await cancelChain(sql, store, project.id, body.original_request_id);
          const count = rows.filter((row) => row.status === 'cancelled').length;
          return { response: respond(200, { count, running: rows.length - count }), wakeups };
        }),
    }),
  ];
}
