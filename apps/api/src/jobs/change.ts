import { conflict } from '@sendwell/core/errors';
import { cancelChainSchema, cancelledChainSchema, changedJobSchema } from '@sendwell/core/jobs/schemas';
import type { ApiContext } from '@sendwell/http/context';
import { cancelIn } from '@sendwell/http/deliveries/cancel';
import { findReplayable, replayOne } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { route, type Route } from '@sendwell/http/route';
import type { Sql } from '@sendwell/store/db/sql';
import { cancelChain } from '@sendwell/store/jobs/chains';
import { findJob } from '@sendwell/store/jobs/read';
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
      summary: 'Replay a dead or cancelled job, under its own id and with a fresh budget',
      idempotent: true,
      responses: { 200: changedJobSchema },
      async handle(call) {
        const { project, params } = call;
        const { id, status } = await visibleJob(store, project, params.id);
        if (status !== 'failed' && status !== 'cancelled')
          throw await wrongStatus(store.db, project.id, id, 'Only a dead or cancelled job can be retried');
        const source = await findReplayable(context, project, id, 'job');
        return replayOne(context, { ...call, body: {} }, source, async (_row, sql) => ({
          job: await currentJob(sql, project.id, id),
        }));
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
        return commitOnce(context, idempotency, async (sql) => {
          const { rows, wakeups } = await cancelIn(sql, store, project.id, [id], 'skip');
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
