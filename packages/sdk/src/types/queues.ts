/** No window of `period_seconds` holds more than `limit` attempts, retries included. */
export interface Rate {
  limit: number;
  period_seconds: number;
}

/** What is omitted is kept, and null clears. */
export interface QueueInput {
  /** Attempts under way at once, across all deliverers. */
  parallelism?: number | null;
  rate?: Rate | null;
  /** Requests that share a `concurrency_key`, or have none, go one at a time and in order. */
  ordered?: boolean | null;
}

/** Unfinished work. */
export interface Backlog {
  counts: { scheduled: number; queued: number; delivering: number };
  /** There was too much to count, so the counts and the age are lower bounds. */
  counts_capped: boolean;
  oldest_due_at: string | null;
  oldest_due_age_seconds: number | null;
}

export interface Queue extends Backlog {
  name: string;
  paused: boolean;
  ordered: boolean;
  parallelism: number | null;
  rate: Rate | null;
  /** Null for a queue that has work but no settings. */
  created_at: string | null;
  updated_at: string | null;
}

export interface DeletedQueue {
  name: string;
  deleted: true;
}

export interface Destination extends Backlog {
  origin: string;
  /** `held` means that its circuit breaker is open. */
  health: 'untried' | 'healthy' | 'failing' | 'held';
  held_since: string | null;
  last_probe_at: string | null;
  last_response_status: number | null;
  last_error: string | null;
  last_error_at: string | null;
}
