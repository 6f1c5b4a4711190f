import { z } from 'zod';
import { invalid } from '../errors.ts';
import * as field from '../fields.ts';
import { jobFilterFields } from '../jobs/schemas.ts';
import { readFilter, type RequestFilter } from './filter.ts';
import { destinationHeaders } from './input.ts';
import { ALL_KINDS } from './kinds.ts';

const RATE = 'Must be a number from 0.01 to 100000';

/** What a dry run saw. A call that is given it stays within that. */
export interface Counted {
  /** The newest delivery at that time. */
  last_id: string;
  began_at: number;
  count: number;
}

export const writeCounted = ({ last_id, began_at, count }: Counted) => `${last_id}.${began_at}.${count}`;

const counted = z
  .string()
  .regex(/^[a-z]{3}_[0-9a-z]{9,24}\.\d{1,13}\.\d{1,15}$/, 'Must be the value that a dry run gave')
  .transform((text): Counted => {
    const [last_id, began_at, count] = text.split('.');
    return { last_id: last_id!, began_at: Number(began_at), count: Number(count) };
  });

const bulkOptions = {
  all: z.boolean().nullish().describe('Must be true if the filter is empty'),
  dry_run: z.boolean().nullish().describe('Only count'),
  counted: counted
    .nullish()
    .describe('From a dry run. The call then leaves out what came later, and is a 409 if more match than were counted'),
};

export const bulkCancelInput = z.strictObject({
  filter: z
    .record(z.string(), z.unknown())
    .nullish()
    .describe('The filters of the list, such as status, failing, queue, host and metadata'),
  ...bulkOptions,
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

export const bulkKind = {
  kind: field
    .word(['all', ...ALL_KINDS])
    .describe('With all, the deliveries that cannot take the action are counted as skipped'),
};

export const bulkJobsInput = z
  .strictObject({
    filter: jobFilterFields.nullish().describe('The filters of the list of jobs'),
    ...bulkOptions,
  })
  .meta({ model: 'BulkJobsInput' });

export const bulkResult = z
  .object({
    count: z.int(),
    skipped: z
      .int()
      .describe('Those that match but cannot take the action, such as failures that already have a replay'),
    dry_run: z.boolean(),
    counted: z
      .string()
      .optional()
      .describe('After a dry run: give it to the real call, to cover only what was counted'),
  })
  .meta({ model: 'BulkResult' });

export type BulkCancelInput = z.output<typeof bulkCancelInput>;
export type BulkReplayInput = z.output<typeof bulkReplayInput>;

export function requireSelection({ filter, all }: { filter?: object | null; all?: boolean | null }): void {
  if (Object.keys(filter ?? {}).length === 0 && !all) throw invalid({ filter: ['Give a filter, or all: true'] });
}

/** A null filter is refused, not dropped: a variable that was left unset must never widen a bulk call. */
export function readBulkFilter(input: BulkCancelInput): RequestFilter {
  requireSelection(input);
  return readFilter(input.filter ?? {}, 'filter');
}

/** New headers may hold credentials. */
export function requireOneDestination(filter: RequestFilter, headers: BulkReplayInput['headers']): void {
  if (Object.keys(headers ?? {}).length > 0 && !filter.host && !filter.url && !filter.endpoint_id)
    throw invalid({
      headers: ['Needs a host, url or endpoint_id filter, so that credentials go to one destination only'],
    });
}
