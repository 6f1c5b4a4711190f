import { acceptRequest } from '@sendwell/api/requests/create';
import { requestRef } from '@sendwell/api/requests/read';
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
import { endpointOfLane } from '@sendwell/endpoints/rules/endpoints/lane';
import { readPayload } from '@sendwell/endpoints/store/events/payloads';
import type { AcceptCall } from '@sendwell/store/deliveries/accept';
import { findFullDelivery, type FullDelivery } from '@sendwell/store/deliveries/find';
import { replaySpecs } from '@sendwell/store/deliveries/replay';
import { chargeCallbackReplays } from '@sendwell/store/projects/callback-replays';
import type { z } from 'zod';
import type { ApiContext } from '../context.ts';
import type { Call } from '../route.ts';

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

async function toItsEndpoint({ store }: ApiContext, { body }: ReplayCall, source: FullDelivery): Promise<DeliverySpec> {
  const [spec] = await replaySpecs(store.db, store.keyring, [source], body.headers);
  if (!spec) throw conflict("This request's endpoint has been deleted");
  return spec;
}

async function toUrl({ store, settings }: ApiContext, { body, scopes }: ReplayCall, source: FullDelivery) {
  const overrides = { url: guardedUrl(settings.guard, body.url ?? source.url, 'url'), headers: body.headers };
  const isRedirected = overrides.url.href !== source.url || endpointOfLane(source.queue);
  if (isRedirected && source.kind !== 'request')
    throw invalid({ url: ['Only a request can be replayed to another URL'] });
  if (isRedirected) requireMayRedirect(scopes, 'payloads', 'A replay to another URL');
  return replaySpec(source, await readPayload(store.db, store.keyring, source), overrides);
}

export const withReplayRules = ({ replayRules }: ApiContext, spec: DeliverySpec): DeliverySpec => ({
  ...spec,
  details: replayRules[spec.kind]?.detailsOf(spec.details) ?? spec.details,
});

/** Calls that commit together and share a `check` are checked once, so all replays of callbacks use this one function. */
const chargeCallbacks: AcceptCall['check'] = (sql, accepted) =>
  chargeCallbackReplays(
    sql,
    accepted.map(({ delivery }) => delivery),
  );

export async function replayRequest(context: ApiContext, call: ReplayCall, source: FullDelivery) {
  const address = endpointOfLane(source.queue) && call.body.url == null ? toItsEndpoint : toUrl;
  const spec = { ...withReplayRules(context, await address(context, call, source)), traceparent: call.traceparent };
  if (!isBillable(source.kind)) return acceptRequest(context, call, spec, chargeCallbacks);
  const rules = context.replayRules[source.kind];
  return acceptRequest(context, call, spec, rules && ((sql) => rules.beforeInsert(sql, source.project_id, [source])));
}
