import { isBillable, type Kind } from '@sendwell/core/delivery/model';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import { type BulkReplayInput, readReplayFilter } from '@sendwell/core/requests/bulk';
import { namesUrl } from '@sendwell/core/requests/filter';
import { SECOND } from '@sendwell/core/time';
import { cancelTargets, replayTargets, retryTargets } from '@sendwell/store/bulk/targets';
import type { Store } from '@sendwell/store/db/store';
import { cancelDeliveries, type Cancellation } from '@sendwell/store/deliveries/cancel';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { replaySpecs } from '@sendwell/store/deliveries/replay';
import { lockUnreplayed } from '@sendwell/store/deliveries/replay-sources';
import { insertDeliveries } from '@sendwell/store/engine/insert';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { reviveAll } from '@sendwell/store/jobs/revive';
import type { Selection } from '@sendwell/store/lists/listing';
import { chargeCallbackReplays } from '@sendwell/store/projects/callback-replays';
import { planLimitError, readUsage } from '@sendwell/store/projects/usage';
import type { ApiContext } from '../context.ts';
import type { BulkAction } from './runner.ts';

/** No estimate has room for this many, so asking for them forces a count. */
const ANY_NUMBER = Number.MAX_SAFE_INTEGER;

async function unfinishedRoom({ db, clock }: Store, { id, plan }: Project): Promise<number> {
  const unfinished = plan.max_unfinished !== null && (await measureUnfinished(db, id, ANY_NUMBER, clock.now()));
  return unfinished ? unfinished.limit - unfinished.used : Infinity;
}

async function assertFits(
  { db, clock }: Store,
  projectId: string,
  room: number,
  remaining: () => Promise<number>,
  { isFree = false } = {},
) {
  const wanted = room === Infinity ? 0 : await remaining();
  if (wanted > 0 && wanted > room) throw await planLimitError(db, projectId, wanted, clock.now(), { isFree });
}

export const cancelStep =
  (store: Store, projectId: string, running: Cancellation['running']): BulkAction['apply'] =>
  async (sql, ids) => {
    const { rows, wakeups } = await cancelDeliveries(sql, store, {
      projectId,
      ids,
      reason: 'cancelled-by-admin',
      running,
    });
    return { count: rows.length, wakeups };
  };

export function cancelAction(store: Store, selection: Selection): BulkAction {
  const { projectId, kind, filter } = selection;
  const running = (filter?.status?.includes('delivering') ?? true) ? 'mark' : 'skip';
  return {
    projectId,
    kind,
    oldestFirst: false,
    result: ({ count }) => ({ count }),
    targets: (progress) => cancelTargets(store.db, selection, progress),
    apply: cancelStep(store, projectId, running),
  };
}

export function replayAction(
  context: ApiContext,
  project: Project,
  kind: Kind,
  input: BulkReplayInput,
  traceparent: string | undefined,
  whereRecord?: Selection['whereRecord'],
): BulkAction {
  const { db, clock, factory, policyFor } = context.store;
  const projectId = project.id;
  const selection = {
    projectId,
    kind,
    filter: readReplayFilter(input),
    cutoff: historyCutoff(project, clock.now()),
    whereRecord,
  };
  const limitsUnfinished = isBillable(kind) && project.plan.max_unfinished !== null;
  const hasNewHeaders = Object.keys(input.headers ?? {}).length > 0;
  const spacing = input.rate_per_second ? SECOND / input.rate_per_second : 0;
  return {
    projectId,
    kind,
    oldestFirst: true,
    result: ({ count, skipped = 0 }) => ({ count, skipped }),
    targets: (progress) => replayTargets(db, selection, progress),

    async check(remaining) {
      if (!isBillable(kind)) return;
      // Read before counting, so that what a concurrent repeat replays meanwhile is not counted twice.
      const { used, limit } = await readUsage(db, projectId, clock.now());
      const room = Math.min(limit === null ? Infinity : limit - used, await unfinishedRoom(context.store, project));
      await assertFits(context.store, projectId, room, remaining);
    },

    async apply(sql, ids, progress) {
      const sources = await lockUnreplayed(sql, projectId, ids);
      // A request matches by the URL that it was accepted with, and its endpoint may have moved since.
      const specs = (await replaySpecs(sql, context.store, sources, input.headers)).filter(
        ({ url }) => !hasNewHeaders || namesUrl(selection.filter, url),
      );
      // After a delay, such as a crash, the pace starts again from now, so that no burst follows.
      const start = Math.max(progress.next_at ?? 0, clock.now());
      const replays = specs.map((spec, index) =>
        factory.build(projectId, {
          ...spec,
          scheduled_at: spacing ? Math.floor(start + index * spacing) : undefined,
          traceparent,
        }),
      );
      // This renews the stored estimate if it has no room, so that finished work does not count against the insert.
      if (limitsUnfinished) await measureUnfinished(sql, projectId, replays.length, clock.now());
      if (sources[0]) await policyFor(sources[0]).beforeReplay?.(sql, projectId, sources);
      await chargeCallbackReplays(sql, replays);
      const wakeups = await insertDeliveries(sql, replays);
      return { count: replays.length, wakeups, next_at: start + replays.length * spacing };
    },
  };
}

export const retryJobsAction = (store: Store, project: Project, selection: Selection): BulkAction => ({
  projectId: project.id,
  kind: 'job',
  oldestFirst: true,
  isFree: true,
  result: ({ count, skipped = 0 }) => ({ count, skipped }),
  targets: (progress) => retryTargets(store.db, selection, progress),
  check: async (remaining) =>
    assertFits(store, project.id, await unfinishedRoom(store, project), remaining, { isFree: true }),
  async apply(sql, ids) {
    const rows = await reviveAll(sql, project.id, ids, store.clock.now());
    return { count: rows.length, wakeups: wakeupsAfterChange(rows) };
  },
});
