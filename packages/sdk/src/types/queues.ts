import type * as api from '../generated/api.ts';
import type { Field } from './derive.ts';

export type Queue = api.GetQueueResponse;
export type DeletedQueue = api.DeleteQueueResponse;
export type Destination = api.ListDestinationsResponse['items'][number];

/** What is omitted is kept, and null clears. */
export type QueueInput = api.PutQueueBody;

/** No window of `period_seconds` holds more than `limit` attempts, retries included. */
export type Rate = Field<Queue, 'rate'>;

/** Unfinished work. */
export type Backlog = Pick<Queue, 'counts' | 'counts_capped' | 'oldest_due_at' | 'oldest_due_age_seconds'>;
