import type { Backoff, Method, Page, Paging, Time } from './common.ts';
import type { Attempt } from './requests.ts';

/** Why a job may act for its user. */
export type Authority =
  | { kind: 'request'; user_id: string; request_id: string }
  | { kind: 'resource'; user_id: string; resource_kind: string; resource_id: string }
  | { kind: 'cron'; user_id: string; cron_job_name: string };

export type JobStatus = 'pending' | 'running' | 'retrying' | 'succeeded' | 'dead' | 'cancelled';

export type TerminalReason =
  | 'exhausted'
  | 'permanent-status'
  | 'rejected-by-endpoint'
  | 'auth-unresolvable'
  | 'cancelled-by-admin'
  | 'cancelled-by-chain';

/** The arguments of an operation, at most 16 KB in all. */
export interface JobRequest {
  path_params?: Record<string, unknown> | null;
  query?: Record<string, unknown> | null;
  body?: unknown;
}

export interface JobContent {
  operation_id: string;
  request?: JobRequest | null;
  run_at?: Time | null;
  delay_ms?: number | null;
  /** Higher goes first. */
  priority?: number | null;
  /** If a live job has this key, it takes the new `request` and time, and no other is created. */
  dedupe_key?: string | null;
  /** Jobs that share it run one at a time. */
  concurrency_key?: string | null;
}

/** Starts a chain. */
export interface RootJobInput extends JobContent {
  enqueued_by_operation_id: string;
  authority: Authority;
  /** Names the chain. Default: the authority's `request_id`, else the id of this call. */
  original_request_id?: string | null;
}

/** Inherits its parent's authority, user and chain. */
export interface ChildJobInput extends JobContent {
  parent_job_id: string;
}

export interface ScheduledJob {
  operation_id: string;
  request?: JobRequest | null;
  user_id: string;
}

export interface JobFilter extends Paging {
  status?: JobStatus;
  operation_id?: string;
  user_id?: string;
  original_request_id?: string;
  parent_job_id?: string;
  created_after?: Time;
  created_before?: Time;
}

export interface Job {
  id: string;
  status: JobStatus;
  operation_id: string;
  request: JobRequest;
  user_id: string;
  authority: Authority;
  original_request_id: string;
  enqueued_by_operation_id: string;
  parent_job_id: string | null;
  run_at: string;
  dedupe_key: string | null;
  concurrency_key: string | null;
  priority: number;
  attempt: number;
  max_attempts: number;
  result: { status_code?: number; error_body: string | null; terminal_reason: TerminalReason | null } | null;
  created_at: string;
  started_at: string | null;
  finished_at: string | null;
}

export interface EnqueuedJob {
  job: Job;
  deduped: boolean;
}

export interface JobDetail {
  job: Job;
  attempts: Attempt[];
}

export interface OperationSettings {
  max_attempts?: number | null;
  timeout_seconds?: number | null;
  backoff?: Backoff | null;
}

export interface CatalogueInput {
  base_url: string;
  /** OpenAPI 3.0 or 3.1, as an object or as JSON or YAML text. Jobs call the operations tagged `background`. */
  openapi: string | Record<string, unknown>;
  /** For each operation, or `cron:<schedule name>`, the operations that it may enqueue. */
  triggers?: Record<string, string[]> | null;
  settings?: Record<string, OperationSettings | null> | null;
}

export interface Operation {
  operation_id: string;
  method: Method;
  path: string;
  query: { name: string; style: 'exploded' | 'comma' | 'space' | 'pipe' | 'deep' }[];
  max_attempts: number;
  timeout_seconds: number;
  backoff: { initial_ms: number; max_ms: number };
}

export interface Catalogue extends CatalogueInput {
  operations: Operation[];
  updated_at: string;
}

export interface JobPage extends Page<Job> {
  has_hidden_history: boolean;
}

export interface CancelledChain {
  /** Waiting jobs that were cancelled. */
  count: number;
  /** Running jobs, which finish but are not retried. */
  running: number;
}
