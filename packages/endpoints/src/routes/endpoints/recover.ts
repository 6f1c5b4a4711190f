import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { idTime } from '@sendwell/core/ids';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import { isoOrNull } from '@sendwell/core/time';
import { replayAction, sendNowAction } from '@sendwell/http/bulk/actions';
import { type BulkAction, runBulk } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { type Call, route } from '@sendwell/http/route';
import { listTargets, TO_REPLAY } from '@sendwell/store/bulk/targets';
import { findResponse } from '@sendwell/store/db/idempotency';
import { countReplays, IS_REPLAYED } from '@sendwell/store/deliveries/replay-sources';
import type { z } from 'zod';
import type { EndpointState } from '../../rules/endpoints/objects.ts';
import { recoveryInput, recoveryResult } from '../../rules/endpoints/schemas.ts';
import { IS_FIRST_OF_MISSED, latestOfSameEvents } from '../../store/events/missed.ts';
import { dataOwnerOf } from '../owner.ts';
import { allowanceOf } from '../portal/allowance.ts';
import { sendUnsent } from '../sources/unsent.ts';
import { Endpoints } from './service.ts';

type RecoverCall = Call<Project, undefined, z.output<typeof recoveryInput>>;

/** What is recovered shares this key, and so arrives one at a time and in order. An ordered endpoint needs none. */
const groupOf = ({ endpoint, limits }: EndpointState) => (limits.ordered ? undefined : `${endpoint.id}/recovery`);

/**
 * For a tenant, sending a missed event again for the first time is free, since the operator's own events bound it. A
 * further time takes from the tenant's allowance, and is left out once that is used up.
 */
function resendAction(context: ApiContext, call: RecoverCall, state: EndpointState) {
  const { store } = context;
  const { project, body } = call;
  const { tenant } = dataOwnerOf(call);
  const allowance = tenant === undefined ? undefined : allowanceOf(context, call, 'resends');
  const isFirstOnly = !body.dry_run && allowance?.isUsedUp();
  const matching = {
    projectId: project.id,
    filter: {
      endpoint_id: state.endpoint.id,
      status: ['failed' as const],
      created_after: body.since ? { at: body.since.at - 1 } : undefined,
    },
    cutoff: historyCutoff(project, store.clock.now()),
  };
  const replay = replayAction(store, call, ['request'], matching, {
    adapt: (spec) => ({
      ...spec,
      concurrency_key: spec.concurrency_key || groupOf(state),
      goes_first: state.limits.ordered,
    }),
  });
  const rule = { ...TO_REPLAY, skip: `NOT (${IS_FIRST_OF_MISSED})` };
  let firstId: string | undefined;
  const action: BulkAction = {
    ...replay,
    tenant,
    async targets(kind, progress) {
      const page = await listTargets(
        store.db,
        { ...matching, kind },
        rule,
        progress,
        isFirstOnly ? IS_REPLAYED : undefined,
      );
      firstId ??= page.find(({ skip }) => !skip)?.id;
      return page;
    },
    async check(remaining) {
      if (isFirstOnly && (await remaining()) === 0) throw allowance!.refusal();
      await replay.check?.(remaining);
    },
    async apply(sql, kind, firstIds, progress) {
      const ids = await latestOfSameEvents(sql, firstIds);
      const done = await replay.apply(sql, kind, ids, progress);
      allowance?.spend(Math.min(done.rows.length, await countReplays(sql, ids)));
      return done;
    },
  };
  return { action, firstAt: () => (firstId === undefined ? undefined : idTime(ID_PREFIX.request, firstId)) };
}

/** A tenant sees only the deliveries of events, and so moves no others. */
function bringForwardAction({ store }: ApiContext, call: RecoverCall, state: EndpointState): BulkAction {
  const { tenant } = dataOwnerOf(call);
  const matching = {
    projectId: call.project.id,
    filter: { endpoint_id: state.endpoint.id },
    retrying: true,
    whereRecord: () => (tenant === undefined ? [] : ['event_id IS NOT NULL']),
  };
  return { ...sendNowAction(store, ['request'], matching, groupOf(state)), tenant };
}

export const recoverRoute = (context: ApiContext) =>
  route({
    method: 'post',
    path: '/endpoints/:id/recover',
    operationId: 'recoverEndpoint',
    scope: 'manage',
    summary: 'Enable an endpoint, send it each event that it has missed, once and in order, and make its retries due',
    body: recoveryInput,
    idempotent: true,
    responses: { 200: recoveryResult },
    async handle(call) {
      const { db, keyring } = context.store;
      const { idempotency, req } = call;
      const dry_run = call.body.dry_run ?? false;
      const earlier = idempotency && (await findResponse(db, keyring, idempotency));
      if (earlier) return earlier;
      const endpoints = new Endpoints(context, call);
      const state = await endpoints.showToResume(call.params.id);
      const { id, status } = state.endpoint;
      const count = async (action: BulkAction) =>
        (JSON.parse((await runBulk(context, action, { body: { dry_run }, req })).json) as { count: number }).count;

      // What is sent to a disabled endpoint fails at once. Any other is resumed last, so that its oldest events go first.
      if (!dry_run && status === 'disabled') await endpoints.setPaused(id, false);
      const { action, firstAt } = resendAction(context, call, state);
      const unsent = state.endpoint.source_id
        ? await sendUnsent(context, call, state.endpoint, groupOf(state))
        : undefined;
      const resent = (unsent?.count ?? 0) + (await count(action));
      const brought_forward = await count(bringForwardAction(context, call, state));
      const response = respond(200, {
        resent,
        brought_forward,
        first_missed_at: isoOrNull(unsent?.firstAt ?? firstAt()),
        dry_run,
      });
      if (dry_run) return response;
      if (status !== 'disabled') await endpoints.setPaused(id, false);
      return commitOnce(context, idempotency, async () => ({ response }));
    },
  });
