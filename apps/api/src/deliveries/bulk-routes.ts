import type { Kind } from '@sendwell/core/delivery/model';
import type { Action } from '@sendwell/core/delivery/policy';
import { conflict } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import * as bulk from '@sendwell/core/requests/bulk';
import { ALL_KINDS } from '@sendwell/core/requests/kinds';
import {
  cancelAction,
  eraseAction,
  type Matching,
  policyOfKind,
  replayAction,
  sendNowAction,
} from '@sendwell/http/bulk/actions';
import { runBulk } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { MAX_REPLAY_BYTES } from '@sendwell/http/deliveries/replay';
import { type Call, route, type Route } from '@sendwell/http/route';
import { jobSelection } from '@sendwell/store/jobs/read';
import type { z } from 'zod';

type BulkCall<Body> = Call<Project, undefined, Body>;

const SHARED = { method: 'post', scope: 'manage', idempotent: true, responses: { 200: bulk.bulkResult } } as const;

/** A cancel of one kind has nothing to skip. */
const COUNT_ONLY = { responses: { 200: bulk.bulkResult.omit({ skipped: true }) }, isClosed: true };

export const bulkRoutes = (context: ApiContext): Route[] => {
  const { store } = context;

  function run(
    action: Action | 'erase',
    call: BulkCall<Omit<bulk.BulkReplayInput, 'filter'>>,
    kinds: Kind[],
    matching: Matching,
  ) {
    const actions = {
      cancel: () => cancelAction(store, kinds, matching),
      replay: () => replayAction(store, call, kinds, matching, call.body),
      erase: () => eraseAction(store, kinds, matching),
      'send-now': () => sendNowAction(store, kinds, matching),
    };
    return runBulk(context, actions[action](), call);
  }

  const onDeliveries =
    (action: Action | 'erase') => async (call: BulkCall<bulk.BulkReplayInput & { kind?: Kind | 'all' }>) => {
      const { project, body } = call;
      const { kind = 'request' } = body;
      const refusal = kind !== 'all' && action !== 'erase' && (await policyOfKind(store, kind).refusal?.(action));
      if (refusal) throw conflict(refusal);
      body.filter &&= await resolveFilterKeys(context, project, body.filter);
      const filter = bulk.readBulkFilter(body);
      bulk.requireOneDestination(filter, body.headers);
      return run(action, call, kind === 'all' ? ALL_KINDS : [kind], { projectId: project.id, filter });
    };

  const onJobs = (action: Action) => async (call: BulkCall<z.output<typeof bulk.bulkJobsInput>>) => {
    bulk.requireSelection(call.body);
    const filter = await resolveFilterKeys(context, call.project, call.body.filter ?? {});
    return run(action, call, ['job'], jobSelection(call.project.id, filter, new Date(0)));
  };

  return [
    route({
      ...SHARED,
      path: '/deliveries/cancel',
      operationId: 'cancelDeliveries',
      summary: 'Cancel the unfinished deliveries that match a filter',
      body: bulk.bulkCancelInput.extend(bulk.bulkKind),
      handle: onDeliveries('cancel'),
    }),
    route({
      ...SHARED,
      path: '/deliveries/replay',
      operationId: 'replayDeliveries',
      summary: 'Replay, in order, the failed deliveries that match a filter and have not been replayed',
      body: bulk.bulkReplayInput.extend(bulk.bulkKind),
      maxBytes: MAX_REPLAY_BYTES,
      handle: onDeliveries('replay'),
    }),
    route({
      ...SHARED,
      path: '/deliveries/send-now',
      operationId: 'sendDeliveriesNow',
      summary: 'Make the scheduled deliveries that match a filter due now. Limits still apply',
      body: bulk.bulkCancelInput.extend(bulk.bulkKind),
      handle: onDeliveries('send-now'),
    }),
    route({
      ...SHARED,
      path: '/deliveries/erase',
      operationId: 'eraseDeliveries',
      summary: 'Erase the deliveries that match a filter, with their replays, callbacks and responses',
      body: bulk.bulkCancelInput.extend(bulk.bulkKind),
      handle: onDeliveries('erase'),
    }),
    route({
      ...SHARED,
      ...COUNT_ONLY,
      path: '/requests/cancel',
      operationId: 'cancelRequests',
      summary: 'Cancel the unfinished requests that match a filter',
      body: bulk.bulkCancelInput,
      handle: onDeliveries('cancel'),
    }),
    route({
      ...SHARED,
      path: '/requests/replay',
      operationId: 'replayRequests',
      summary: 'Replay, in order, the failed requests that match a filter and have not been replayed',
      body: bulk.bulkReplayInput,
      maxBytes: MAX_REPLAY_BYTES,
      handle: onDeliveries('replay'),
    }),
    route({
      ...SHARED,
      ...COUNT_ONLY,
      path: '/jobs/cancel',
      operationId: 'cancelJobs',
      summary: 'Cancel the unfinished jobs that match a filter. Running ones finish, and are not retried',
      body: bulk.bulkJobsInput,
      handle: onJobs('cancel'),
    }),
    route({
      ...SHARED,
      path: '/jobs/retry',
      operationId: 'retryJobs',
      summary: 'Replay the dead jobs that match a filter, or the cancelled ones if the filter says so',
      body: bulk.bulkJobsInput,
      handle: onJobs('replay'),
    }),
  ];
};
