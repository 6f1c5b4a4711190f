import { KB } from '@sendwell/core/bytes';
import { type DeliverySpec, rowOf } from '@sendwell/core/delivery/factory';
import { type Delivery, isBillable, isFinished, type Kind } from '@sendwell/core/delivery/model';
import { conflict, invalid, overPlan } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import { isHidden, type Project } from '@sendwell/core/projects/project';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import type { replayInput } from '@sendwell/core/requests/input';
import { nounOf } from '@sendwell/core/requests/kinds';
import { type EnqueuedRequest, requestStatus } from '@sendwell/core/requests/objects';
import { replaySpec } from '@sendwell/core/requests/replay';
import { DAY, iso, isoOrNull } from '@sendwell/core/time';
import type { Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import type { FullDelivery } from '@sendwell/store/deliveries/find';
import { readPayload, replaySpecs } from '@sendwell/store/deliveries/replay';
import { insertDeliveries } from '@sendwell/store/engine/insert';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { chargeCallbackReplays } from '@sendwell/store/projects/callback-replays';
import { isOverPlan, isOverUnfinished, planLimitError } from '@sendwell/store/projects/usage';
import type { z } from 'zod';
import type { Creator } from '../accept/provenance.ts';
import type { ApiContext } from '../context.ts';
import { respond } from '../envelope.ts';
import { commitOnce } from '../idempotency.ts';
import type { Call } from '../route.ts';
import { type Change, changeOf, findFor } from './change.ts';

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
  const source = await findFor('replay', store, project, id, kind);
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
  return replaySpec(source, await readPayload(context.store, source, call.reserve), { url, headers });
}

/** Stores the copies of deliveries of one kind, in the caller's transaction. It fails with `isOverPlan` past a limit. */
export async function storeCopies(
  sql: Sql,
  { clock, factory, policyFor }: Store,
  { project: { id, plan }, provenance }: Creator<Project>,
  sources: Delivery[],
  specs: DeliverySpec[],
): Promise<Change> {
  if (!sources[0]) return changeOf([]);
  const copies = specs.map((spec) => factory.build(id, spec, provenance()));
  // This renews the stored estimate if it has no room, so that finished work does not count against the insert.
  if (isBillable(sources[0].kind) && plan.max_unfinished !== null)
    await measureUnfinished(sql, id, copies.length, clock.now());
  await policyFor(sources[0]).beforeReplay?.(sql, id, sources);
  await chargeCallbackReplays(sql, copies);
  return { rows: copies.map(rowOf), wakeups: await insertDeliveries(sql, copies) };
}

/** If `error` is a limit of the plan, the error that says so. `wanted` counts the replays that did not fit. */
export async function explainLimit(
  { db, clock }: Store,
  projectId: string,
  error: unknown,
  wanted: () => Promise<number>,
) {
  if (!isOverPlan(error)) return error;
  return planLimitError(db, projectId, await wanted(), clock.now(), { isFree: isOverUnfinished(error) });
}

const viewReplay = (row: Delivery): EnqueuedRequest => ({
  id: row.id,
  project_id: row.project_id,
  replayed_from_request_id: row.replayed_from,
  status: 'queued',
  scheduled_at: isoOrNull(row.scheduled_at),
  created_at: iso(row.created_at),
  deduped: false,
});

/** Replays one delivery: as a copy, which is a 201, or in place if its kind says so. `view` runs in the transaction. */
export async function replayOne(
  context: ApiContext,
  call: ReplayCall,
  source: FullDelivery,
  view: (row: Delivery, sql: Sql) => object | Promise<object> = viewReplay,
) {
  const { store } = context;
  const { project, body, idempotency } = call;
  const policy = store.policyFor(source);
  const noun = nounOf(source.kind);
  if (policy.replayInPlace && (body.url || body.headers))
    throw invalid({ [body.url ? 'url' : 'headers']: [`A ${noun} is replayed as it is`] });
  const spec = policy.replayInPlace ? undefined : await specOf(context, call, source);

  return commitOnce(context, idempotency, async (sql) => {
    const { rows, wakeups } = spec
      ? await storeCopies(sql, store, call, [source], [spec])
      : changeOf(await policy.replayInPlace!(sql, project.id, [{ id: source.id }], store.clock.now()));
    if (!rows[0]) throw conflict(`A live ${noun} holds this ${noun}'s dedupe_key, or it has just been replayed`);
    return { response: respond(spec ? 201 : 200, await view(rows[0], sql)), wakeups };
  }).catch(async (error: unknown) => {
    throw await explainLimit(store, project.id, error, async () => 1);
  });
}
