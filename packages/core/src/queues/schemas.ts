import { z } from 'zod';
import * as field from '../fields.ts';
import { pageOf } from '../paging.ts';
import { HEALTHS } from './destination-status.ts';

const MAX_LIMIT = 1_000_000;
const MAX_PERIOD_SECONDS = 31 * 24 * 60 * 60;
const PERIOD = `Must be a number of seconds from 0.001 to ${MAX_PERIOD_SECONDS} (31 days)`;

const rate = z
  .strictObject({
    limit: field.integer(1, MAX_LIMIT),
    period_seconds: z.number({ error: PERIOD }).min(0.001, PERIOD).max(MAX_PERIOD_SECONDS, PERIOD),
  })
  .describe('No window of this length holds more than `limit` starts, retries included')
  .meta({ model: 'Rate' });

/** What is omitted is kept, and null clears. */
export const queueInput = z
  .strictObject({
    parallelism: field.integer(1, MAX_LIMIT).nullish().describe('Attempts under way at once, across all deliverers'),
    rate: rate.nullish(),
    ordered: z.boolean().nullish().describe('Requests that share a concurrency_key, or have none, go one at a time'),
  })
  .meta({ model: 'QueueInput' });

/** The unfinished work of a queue or a destination. */
export const backlogObject = z.object({
  counts: z.object({
    scheduled: z.int().describe('Not due yet, or waiting for a retry'),
    queued: z.int().describe('Due, and waiting for its turn'),
    delivering: z.int(),
  }),
  counts_capped: z.boolean().describe('There was too much to count, so the counts and the age are lower bounds'),
  oldest_due_at: field.timestamp.nullable(),
  oldest_due_age_seconds: z.number().nullable(),
});

export const limitsObject = z.object({
  ordered: z.boolean(),
  parallelism: z.int().nullable(),
  rate: z.object({ limit: z.int(), period_seconds: z.number() }).nullable(),
});

export const queueObject = z
  .object({
    name: z.string(),
    paused: z.boolean(),
    ...limitsObject.shape,
    ...backlogObject.shape,
    finished_per_second: z.number().describe('Over about the last minute, across all deliverers'),
    seconds_left: z
      .int()
      .nullable()
      .describe('Until what is queued or delivering has finished. Null while paused, or with no recent pace'),
    created_at: field.timestamp.nullable().describe('Null for a queue that has work but no settings'),
    updated_at: field.timestamp.nullable(),
  })
  .meta({ model: 'Queue' });

export const queuePage = pageOf(queueObject);

const destinationObject = z
  .object({
    origin: z.string().describe('Scheme, host and port'),
    health: z
      .enum(HEALTHS)
      .describe(
        'failing: its latest attempt did not get a 2xx. held: its circuit breaker is open. idle: it was held, and has no work left',
      ),
    held_since: field.timestamp.nullable(),
    last_probe_at: field.timestamp.nullable(),
    last_response_status: z.int().nullable(),
    last_error: z.string().nullable().describe('Of the latest attempt that got no response'),
    last_error_at: field.timestamp.nullable(),
    ...backlogObject.shape,
  })
  .meta({ model: 'Destination' });

export const destinationPage = pageOf(destinationObject);

export type QueueInput = z.output<typeof queueInput>;
export type BacklogObject = z.output<typeof backlogObject>;
export type QueueObject = z.output<typeof queueObject>;
export type DestinationObject = z.output<typeof destinationObject>;
