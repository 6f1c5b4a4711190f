import type { Backoff, Duration, Method, Page, Time } from './common.ts';

export type RequestStatus = 'scheduled' | 'queued' | 'delivering' | 'succeeded' | 'failed' | 'cancelled';

/** What to send, and how. */
export interface RequestContent {
  /** HTTPS and public, unless the server's `SENDWELL_ALLOW_DESTINATIONS` lists the host. */
  url: string;
  /** Default POST. */
  method?: Method | null;
  headers?: Record<string, string> | null;
  /** Any JSON value, of at most 1 MiB. A bigint is sent as its digits. */
  body?: unknown;
  /** In place of `body`: sent as UTF-8, byte for byte. */
  raw_body?: string | null;
  raw_body_base64?: string | null;
  content_type?: string | null;
  /** 1 to 50, default 10. */
  max_attempts?: number | null;
  /** 1 to 900, default 30. */
  timeout_seconds?: number | null;
  backoff?: Backoff | null;
  queue?: string | null;
  /** For your own look-ups. It is never sent. */
  metadata?: Record<string, unknown> | null;
  /** Higher goes first. */
  priority?: number | null;
  /** If an unfinished request has this key, it takes the new body and time, and no other is created. */
  dedupe_key?: string | null;
  /** Requests that share it go one at a time. */
  concurrency_key?: string | null;
  /** Hears of every final outcome. */
  callback_url?: string | null;
  failure_callback_url?: string | null;
}

/** Give one of the two. */
export interface RequestTiming {
  delay?: Duration | null;
  scheduled_at?: Time | null;
}

export interface RequestInput extends RequestContent, RequestTiming {
  /** No attempt starts after this. */
  expires_at?: Time | null;
}

export interface QuickSendOptions {
  method?: Method;
  /** For the destination. */
  headers?: Record<string, string>;
  content_type?: string;
  delay?: Duration;
  scheduled_at?: Time;
  max_attempts?: number;
  timeout?: Duration;
  queue?: string;
}

export interface ReplayInput {
  /** One on another origin drops the stored headers. */
  url?: string | null;
  /** Merged by name into the stored ones. */
  headers?: Record<string, string> | null;
}

export interface RequestFilter {
  status?: RequestStatus | RequestStatus[];
  queue?: string;
  schedule_id?: string;
  /** A host name, with or without a port. */
  host?: string;
  url?: string;
  dedupe_key?: string;
  response_status?: number;
  created_after?: Time;
  created_before?: Time;
  completed_after?: Time;
  completed_before?: Time;
  /** Top-level values of the metadata, all of which must match. */
  metadata?: Record<string, string | number | bigint | boolean>;
}

export interface BulkCancelInput {
  /** A member that is undefined is refused, so that an unset variable never widens the call. */
  filter?: RequestFilter | null;
  /** Must be true if the filter is empty. */
  all?: boolean | null;
  /** Only count. */
  dry_run?: boolean | null;
}

export interface BulkReplayInput extends BulkCancelInput {
  /** Merged by name into the stored ones. Needs a `host` or `url` filter. */
  headers?: Record<string, string> | null;
  /** Spreads the replays over time. Without it, all are due now. */
  rate_per_second?: number | null;
}

export interface BulkResult {
  count: number;
  dry_run: boolean;
}

interface RequestIdentity {
  id: string;
  status: RequestStatus;
  replayed_from_request_id: string | null;
  scheduled_at: string | null;
  created_at: string;
}

export interface EnqueuedRequest extends RequestIdentity {
  project_id: string;
  /** Its `dedupe_key` matched an unfinished request, whose id this is. */
  deduped: boolean;
}

export interface RequestSummary extends RequestIdentity {
  schedule_id: string | null;
  url: string;
  method: string;
  queue: string;
  started_at: string | null;
  completed_at: string | null;
  attempt_count: number;
  /** Of the latest attempt. */
  response_status: number | null;
  failure_reason: string | null;
  error_message: string | null;
}

export interface RequestPage extends Page<RequestSummary> {
  history_retention_days: number;
  history_cutoff_at: string;
  has_hidden_history: boolean;
}

/** Why and when an attempt is followed by another. */
export interface Retry {
  reason: 'network_error' | 'http_408' | 'http_429' | 'http_5xx' | 'http_other';
  retry_after_raw: string | null;
  retry_after_truncated: boolean;
  retry_after_escaped: boolean;
  retry_after_status: 'valid' | 'invalid' | 'capped' | null;
  retry_after_delay_ms: number | null;
  backoff_delay_ms: number;
  selected_delay_ms: number;
  delay_source: 'exponential_backoff' | 'retry_after';
  next_attempt_at: string;
}

export interface Attempt {
  attempt_number: number;
  status: 'succeeded' | 'failed';
  response_status_code: number | null;
  error_message: string | null;
  /** The start of a failed attempt's response. */
  response_excerpt: string | null;
  duration_ms: number;
  started_at: string;
  completed_at: string;
  retry: Retry | null;
}

export interface RequestDetail extends RequestSummary {
  max_attempts: number;
  timeout_seconds: number;
  backoff: { initial_ms: number; max_ms: number };
  metadata: Record<string, unknown>;
  content_type: string | null;
  headers: Record<string, '[REDACTED]'>;
  priority: number;
  dedupe_key: string | null;
  concurrency_key: string | null;
  callback_url: string | null;
  failure_callback_url: string | null;
  expires_at: string | null;
  next_attempt_at: string | null;
  cancel_requested: boolean;
  updated_at: string;
  cancelled_at: string | null;
  attempts: Attempt[];
}
