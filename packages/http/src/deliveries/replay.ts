import { KB } from '@sendwell/core/bytes';
import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { isBillable, isFinished, type Kind } from '@sendwell/core/delivery/model';
import { conflict, invalid, notFound, overPlan } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import { isHidden, type Project } from '@sendwell/core/projects/project';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import type { replayInput } from '@sendwell/core/requests/input';
import { nounOf } from '@sendwell/core/requests/kinds';
import { requestStatus } from '@sendwell/core/requests/objects';
import { replaySpec } from '@sendwell/core/requests/replay';
import { DAY } from '@sendwell/core/time';
import type { Sql } from '@sendwell/store/db/sql';
import type { AcceptCall } from '@sendwell/store/deliveries/accept';
import { findFullDelivery, type FullDelivery } from '@sendwell/store/deliveries/find';
import { readPayload, replaySpecs } from '@sendwell/store/deliveries/replay';
import { chargeCallbackReplays } from '@sendwell/store/projects/callback-replays';
import type { z } from 'zod';
import { acceptRequest } from '../accept/request.ts';
import type { ApiContext } from '../context.ts';
import type { Call } from '../route.ts';
import { requestRef } from './read.ts';

/** Room for 32 KB of headers, spelled in escapes. */
export const MAX_REPLAY_BYTES = 256 * KB;

type ReplayCall = Call<Project, unknown, z.output<typeof replayInput>>;

function beyondHistory({ plan }: Project, finishedAt: Date, now: number) {
  const age = Math.ceil((now - finishedAt.getTime()) / DAY);
  const limit = plan.history_retention_days;
  const details = { resource: 'history_retention_days', used: age, limit, requested: age, resets_at: null };
  return overPlan(`This request ended before the plan's ${limit} days of history`, details);
}

export async function findReplayable(
  { store }: ApiContext,
  project: Project,
  id: string,
  kind: Kind = 'request',
): Promise<FullDelivery> {
  const now = store.clock.now();
  const source = await findFullDelivery(store.db, { ...requestRef(project, id), kind });
  if (!source) throw notFound(nounOf(kind));
  if (!isFinished(source.status))
    throw conflict(`Only a finished ${nounOf(kind)} can be replayed, and this one is ${requestStatus(source, now)}`);
  if (isHidden(source, project, now)) throw beyondHistory(project, source.finished_at!, now);
  return source;
}

async function toSameTarget({ store }: ApiContext, { body }: ReplayCall, source: FullDelivery): Promise<DeliverySpec> {
  const [spec] = await replaySpecs(store.db, store, [source], body.headers);
  if (!spec) throw conflict("This request's endpoint has been deleted");
  return spec;
}

async function specOf(context: ApiContext, call: ReplayCall, source: FullDelivery): Promise<DeliverySpec> {
  const { url: given, headers } = call.body;
  if (source.endpoint_id && given == null) return toSameTarget(context, call, source);
  const url = guardedUrl(context.settings.guard, given ?? source.url, 'url');
  if (url.href === source.url && !source.endpoint_id) return toSameTarget(context, call, source);
  if (source.kind !== 'request') throw invalid({ url: ['Only a request can be replayed to another URL'] });
  requireMayRedirect(call.scopes, 'payloads', 'A replay to another URL');
  return replaySpec(source, await readPayload(context.store, source), { url, headers });
}

/** Calls that commit together and share a `check` are checked once, so all replays of callbacks use this one function. */
const chargeCallbacks: AcceptCall['check'] = (sql, accepted) =>
  chargeCallbackReplays(
    sql,
    accepted.map(({ delivery }) => delivery),
  );

export async function replayRequest(context: ApiContext, call: ReplayCall, source: FullDelivery) {
  const spec = { ...(await specOf(context, call, source)), traceparent: call.traceparent };
  if (!isBillable(source.kind)) return acceptRequest(context, call, spec, chargeCallbacks);
  const policy = context.store.policyFor(source);
  const check = policy.beforeReplay && ((sql: Sql) => policy.beforeReplay!(sql, source.project_id, [source]));
  return acceptRequest(context, call, spec, check);
}
