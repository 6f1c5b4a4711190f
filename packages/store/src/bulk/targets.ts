// What a bulk call works on. Ids are listed in long pages, because a filter may have to step over many rows for each.
import type { RequestStatus } from '@sendwell/core/requests/objects';
import { fromMs, type Database } from '../db/sql.ts';
import { IS_REPLAYED } from '../deliveries/replay-sources.ts';
import { listDeliveries } from '../lists/list.ts';
import type { Selection } from '../lists/listing.ts';
import type { Progress } from './progress.ts';

export const TARGETS_PER_PAGE = 10_000;

export interface Target {
  id: string;
  /** What a step must hold in memory for it, where that can be much. */
  bytes?: number;
  /** Listed only so that a page's cost is bounded. */
  skip?: boolean;
}

const pageOf = (selection: Selection, statuses: RequestStatus[], { cursor }: Progress) => ({
  ...selection,
  filter: { ...selection.filter, status: statuses.filter((each) => selection.filter?.status?.includes(each) ?? true) },
  cursor,
  limit: TARGETS_PER_PAGE,
});

/** Newest first: cancelling the head of a group first would release the requests behind it. */
export const cancelTargets = (db: Database, selection: Selection, progress: Progress) =>
  listDeliveries<Target>(db, {
    ...pageOf(selection, ['scheduled', 'queued', 'delivering'], progress),
    columns: 'id, cancel_reason IS NOT NULL AS skip',
    where: (parameters) => [`id <= ${parameters.add(progress.last_id)}`],
  });

/** Oldest first, and only what had finished when the call began: a later failure could overtake an earlier one. */
const finishedTargets =
  (statuses: RequestStatus[], columns: string) => (db: Database, selection: Selection, progress: Progress) =>
    listDeliveries<Target>(db, {
      ...pageOf(selection, statuses, progress),
      oldestFirst: true,
      columns,
      where: (parameters) => [
        `id <= ${parameters.add(progress.last_id)}`,
        // An end in the future is from before the clock was set back.
        `(finished_at <= ${fromMs(parameters.add(progress.began_at))} OR finished_at > clock_timestamp() + interval '1 s')`,
      ],
    });

// Metadata is parsed, and so weighs more.
/** A test of an endpoint was never owed to it, so it is not sent again. */
export const replayTargets = finishedTargets(
  ['succeeded', 'failed', 'cancelled'],
  `id, ${IS_REPLAYED} OR details ->> 'test' IS NOT NULL AS skip, octet_length(payload) + octet_length(url) + 4 * coalesce(octet_length(metadata::text), 0) AS bytes`,
);

export const retryTargets = finishedTargets(['failed', 'cancelled'], 'id');
