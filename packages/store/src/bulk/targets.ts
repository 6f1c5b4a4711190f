// What a bulk call works on. Ids are listed in long pages, because a filter may have to step over many rows for each.
import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { REQUEST_STATUSES, type RequestStatus } from '@sendwell/core/requests/objects';
import { type Database, fromMs, type Parameters } from '../db/sql.ts';
import { IS_MADE_GOOD, IS_REPLAYED } from '../deliveries/replay-sources.ts';
import { listDeliveries } from '../lists/list.ts';
import type { Listing } from '../lists/listing.ts';
import type { Progress } from './progress.ts';

export const TARGETS_PER_PAGE = 10_000;

export interface Target {
  id: string;
  /** What a step must hold in memory for it, where that can be much. */
  bytes?: number;
  /** Listed only so that a page's cost is bounded. */
  skip?: boolean;
}

/** Which of the deliveries that match its filter an action is about. */
export interface TargetRule {
  statuses: RequestStatus[];
  oldestFirst: boolean;
  /** Expressions for the fields of a `Target`. */
  skip: string;
  bytes?: string;
  where?(parameters: Parameters, progress: Progress): string;
}

/** Newest first: cancelling the head of a group first would release the requests behind it. */
export const TO_CANCEL: TargetRule = {
  statuses: ['scheduled', 'queued', 'delivering'],
  oldestFirst: false,
  skip: 'cancel_reason IS NOT NULL',
};

export const TO_SEND_NOW: TargetRule = {
  statuses: ['scheduled'],
  oldestFirst: true,
  skip: 'expires_at <= statement_timestamp()',
};

/** Oldest first, so that a delivery takes its replays and callbacks with it. */
export const TO_ERASE: TargetRule = {
  statuses: [...REQUEST_STATUSES],
  oldestFirst: true,
  skip: 'false',
};

/** Oldest first, and only what had finished when the call began: a later failure could overtake an earlier one. */
export const TO_REPLAY: TargetRule = {
  statuses: ['succeeded', 'failed', 'cancelled'],
  oldestFirst: true,
  // A test of an endpoint was never owed to it, so it is not sent again.
  skip: `${IS_REPLAYED} OR ${IS_MADE_GOOD} OR details ->> 'test' IS NOT NULL`,
  // Metadata is parsed, and so weighs more.
  bytes: 'octet_length(payload) + octet_length(url) + 4 * coalesce(octet_length(metadata::text), 0)',
  // An end in the future is from before the clock was set back.
  where: (parameters, { began_at }) =>
    `(finished_at <= ${fromMs(parameters.add(began_at))} OR finished_at > clock_timestamp() + interval '1 s')`,
};

/** The page after the progress's cursor. `skip` is the condition that the kind adds to the rule's own. */
export const listTargets = (
  db: Database,
  selection: Omit<Listing, 'limit'>,
  rule: TargetRule,
  progress: Progress,
  skip = 'false',
) =>
  listDeliveries<Target>(db, {
    ...selection,
    filter: {
      ...selection.filter,
      status: rule.statuses.filter((each) => selection.filter?.status?.includes(each) ?? true),
    },
    cursor: progress.cursor,
    limit: TARGETS_PER_PAGE,
    oldestFirst: rule.oldestFirst,
    columns: `id, ${rule.skip} OR ${skip} AS skip, ${rule.bytes ?? 0} AS bytes`,
    where: (parameters) => [
      `id <= ${parameters.add(ID_PREFIX[selection.kind] + progress.last_id.slice(progress.last_id.indexOf('_')))}`,
      rule.where?.(parameters, progress) ?? 'true',
      ...(selection.where?.(parameters) ?? []),
    ],
  });
