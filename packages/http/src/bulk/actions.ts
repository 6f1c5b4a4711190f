import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { isBillable, type Kind } from '@sendwell/core/delivery/model';
import type { Action } from '@sendwell/core/delivery/policy';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import type { BulkReplayInput } from '@sendwell/core/requests/bulk';
import { namesUrl } from '@sendwell/core/requests/filter';
import { SECOND } from '@sendwell/core/time';
import type { Progress } from '@sendwell/store/bulk/progress';
import {
  listTargets,
  type TargetRule,
  TO_CANCEL,
  TO_ERASE,
  TO_REPLAY,
  TO_SEND_NOW,
} from '@sendwell/store/bulk/targets';
import type { Store } from '@sendwell/store/db/store';
import { moveWaiting } from '@sendwell/store/deliveries/move';
import { replaySpecs } from '@sendwell/store/deliveries/replay';
import { lockUnreplayed } from '@sendwell/store/deliveries/replay-sources';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { eraseDeliveries } from '@sendwell/store/erasure/deliveries';
import type { Listing } from '@sendwell/store/lists/listing';
import { planLimitError, readUsage } from '@sendwell/store/projects/usage';
import type { Creator } from '../accept/provenance.ts';
import { cancelIn } from '../deliveries/cancel.ts';
import { changeOf } from '../deliveries/change.ts';
import { storeCopies } from '../deliveries/replay.ts';
import type { BulkAction } from './runner.ts';

/** Which deliveries a bulk call is about, in each of its kinds. */
export type Matching = Omit<Listing, 'kind' | 'limit'>;

/** No estimate has room for this many, so asking for them forces a count. */
const ANY_NUMBER = Number.MAX_SAFE_INTEGER;

export const policyOfKind = ({ policyFor }: Store, kind: Kind) => policyFor({ kind, endpoint_id: null });

/** The part of a bulk action that finds its targets. All of a kind that cannot take the action are skipped. */
function finding(
  store: Store,
  kinds: Kind[],
  matching: Matching,
  action: Action | undefined,
  rule: TargetRule,
  unfit: Kind[] = [],
) {
  return {
    projectId: matching.projectId,
    kinds,
    oldestFirst: rule.oldestFirst,
    async targets(kind: Kind, progress: Progress) {
      const policy = policyOfKind(store, kind);
      // A match on a URL that is not shown would confirm a guess at it.
      if (matching.filter?.url && policy.showsOnlyOrigin) return [];
      const skip =
        action && (unfit.includes(kind) || (await policy.refusal?.(action)) ? 'true' : policy.bulkSkips?.[action]);
      return listTargets(store.db, { ...matching, kind }, rule, progress, skip);
    },
  };
}

export function cancelAction(store: Store, kinds: Kind[], matching: Matching): BulkAction {
  const running = (matching.filter?.status?.includes('delivering') ?? true) ? 'mark' : 'skip';
  return {
    ...finding(store, kinds, matching, 'cancel', TO_CANCEL),
    apply: (sql, _kind, ids) => cancelIn(sql, store, matching.projectId, ids, running),
  };
}

/** Every delivery can be erased, also one that the plan's history hides. What goes with it is not counted. */
export const eraseAction = (store: Store, kinds: Kind[], matching: Matching): BulkAction => ({
  ...finding(store, kinds, matching, undefined, TO_ERASE),
  async apply(sql, kind, ids) {
    const { wakeups } = await eraseDeliveries(sql, store, matching.projectId, kind, ids);
    return { rows: [], count: ids.length, wakeups };
  },
});

/** Those that are in no concurrency group join `group`, if one is given. */
export const sendNowAction = (store: Store, kinds: Kind[], matching: Matching, group?: string): BulkAction => ({
  ...finding(store, kinds, matching, 'send-now', TO_SEND_NOW),
  apply: async (sql, _kind, ids) => changeOf(await moveWaiting(sql, matching.projectId, ids, { group })),
});

/** Refuses a replay that does not fit in the plan. What is replayed in place is not charged to the month again. */
const planCheck =
  ({ db, clock }: Store, { id, plan }: Project, copied: Kind[], inPlace: Kind[]): BulkAction['check'] =>
  async (remaining) => {
    // Read before counting, so that what a concurrent repeat replays meanwhile is not counted twice.
    const month = await readUsage(db, id, clock.now());
    const unfinished = plan.max_unfinished !== null && (await measureUnfinished(db, id, ANY_NUMBER, clock.now()));
    const charged = month.limit !== null || unfinished ? await remaining(copied) : 0;
    if (charged > Math.max(0, (month.limit ?? Infinity) - month.used))
      throw await planLimitError(db, id, charged, clock.now());
    if (!unfinished) return;
    const wanted = charged + (await remaining(inPlace));
    if (wanted > Math.max(0, unfinished.limit - unfinished.used))
      throw await planLimitError(db, id, wanted, clock.now(), { isFree: true });
  };

/** It takes failures, unless the filter names another status. */
export function replayAction(
  store: Store,
  call: Creator<Project>,
  kinds: Kind[],
  given: Matching,
  {
    headers,
    rate_per_second,
    adapt = (spec) => spec,
  }: Pick<BulkReplayInput, 'headers' | 'rate_per_second'> & {
    adapt?: (spec: DeliverySpec) => DeliverySpec;
  } = {},
): BulkAction {
  const { project } = call;
  const filter = { ...given.filter, status: given.filter?.status ?? ['failed' as const] };
  const matching = { ...given, filter, cutoff: historyCutoff(project, store.clock.now()) };
  const inPlace = kinds.filter((kind) => policyOfKind(store, kind).replayInPlace);
  const copied = kinds.filter((kind) => isBillable(kind) && !inPlace.includes(kind));
  const hasNewHeaders = Object.keys(headers ?? {}).length > 0;
  const spacing = rate_per_second ? SECOND / rate_per_second : 0;
  return {
    ...finding(store, kinds, matching, 'replay', TO_REPLAY, hasNewHeaders ? inPlace : []),
    check: planCheck(store, project, copied, inPlace),

    async apply(sql, kind, ids, progress) {
      const policy = policyOfKind(store, kind);
      // After a delay, such as a crash, the pace starts again from now, so that no burst follows.
      const start = Math.max(progress.next_at ?? 0, store.clock.now());
      const timeOf = (index: number) => (spacing ? Math.floor(start + index * spacing) : undefined);
      if (policy.replayInPlace) {
        const due = ids.map((id, index) => ({ id, at: timeOf(index) }));
        const rows = await policy.replayInPlace(sql, project.id, due, store.clock.now());
        return { ...changeOf(rows), next_at: start + due.length * spacing };
      }
      const sources = await lockUnreplayed(sql, project.id, ids, policy.bulkSkips?.replay);
      // A request matches by the URL that it was accepted with, and its endpoint may have moved since.
      const specs = (await replaySpecs(sql, store, sources, headers))
        .filter(({ url }) => !hasNewHeaders || namesUrl({ host: filter.host, url: filter.url }, url))
        .map((spec, index) => adapt({ ...spec, scheduled_at: timeOf(index) }));
      return { ...(await storeCopies(sql, store, call, sources, specs)), next_at: start + specs.length * spacing };
    },
  };
}
