import { z } from 'zod';
import { invalid } from '../errors.ts';
import { readFilter, type RequestFilter } from './filter.ts';
import { destinationHeaders } from './input.ts';

const RATE = 'Must be a number from 0.01 to 100000';

export const bulkCancelInput = z.strictObject({
  filter: z
    .record(z.string(), z.unknown())
    .nullish()
    .describe('The filters of the list of requests, such as status, queue, host and metadata.<key>'),
  all: z.boolean().nullish().describe('Must be true if the filter is empty'),
  dry_run: z.boolean().nullish().describe('Only count'),
});

export const bulkReplayInput = bulkCancelInput.extend({
  headers: destinationHeaders
    .nullish()
    .describe('Merged by name into the stored ones. Needs a host, url or endpoint_id filter'),
  rate_per_second: z
    .number({ error: RATE })
    .min(0.01, RATE)
    .max(100_000, RATE)
    .nullish()
    .describe('Spreads the due times of the replays. Without it all are due now'),
});

export const bulkResult = z.object({ count: z.int(), dry_run: z.boolean() });

export const bulkReplayResult = bulkResult.extend({
  skipped: z
    .int()
    .describe('Requests that match, but were left out because they already have a replay or their endpoint is deleted'),
});

export type BulkCancelInput = z.output<typeof bulkCancelInput>;
export type BulkReplayInput = z.output<typeof bulkReplayInput>;

/** A null filter is refused, not dropped: a variable that was left unset must never widen a bulk call. */
export function readBulkFilter({ filter, all }: BulkCancelInput): RequestFilter {
  if (Object.keys(filter ?? {}).length === 0 && !all) throw invalid({ filter: ['Give a filter, or all: true'] });
  return readFilter(filter ?? {}, 'filter');
}

export function readReplayFilter(input: BulkReplayInput): RequestFilter {
  const filter = readBulkFilter(input);
  if (Object.keys(input.headers ?? {}).length > 0 && !filter.host && !filter.url && !filter.endpoint_id)
    throw invalid({
      headers: ['Needs a host, url or endpoint_id filter, so that credentials go to one destination only'],
    });
  return { ...filter, status: filter.status ?? ['failed'] };
}
