// The one model behind every API. Fields that mirror columns keep the columns' names.
import type { TraceContext } from '../tracing.ts';

export const ID_PREFIX = {
  request: 'req',
  callback: 'cbk',
  job: 'job',
  message: 'msg',
  message_callback: 'mcb',
  step: 'stp',
  step_callback: 'scb',
  alert: 'alr',
} as const;

export type Kind = keyof typeof ID_PREFIX;

export const isBillable = (kind: Kind) =>
  kind !== 'callback' && kind !== 'message_callback' && kind !== 'step_callback' && kind !== 'alert';

/** `blocked` is due work that waits for its turn in a concurrency group. Callers see it as queued. */
export const WAITING = ['scheduled', 'queued', 'blocked'] as const;
export const FINISHED = ['succeeded', 'failed', 'cancelled'] as const;
export const STATUSES = [...WAITING, 'delivering', ...FINISHED] as const;

export type Status = (typeof STATUSES)[number];

export const isFinished = (status: Status) => (FINISHED as readonly Status[]).includes(status);

export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export type Method = (typeof METHODS)[number];

/** No method means POST. */
export const takesBody = (method: Method | null | undefined) => method !== 'GET' && method !== 'HEAD';

export const DEFAULT_QUEUE = 'default';
export const CALLBACK_QUEUE = 'sendwell/callbacks';

export type CancelReason = 'cancelled-by-admin' | 'cancelled-by-chain';

export type FailureReason =
  | 'exhausted'
  | 'permanent-status'
  | 'rejected-by-endpoint'
  | 'auth-unresolvable'
  | 'endpoint-disabled'
  | 'expired'
  | 'crashed'
  | 'undeliverable';

export type EndReason = FailureReason | CancelReason;

/** Who caused a delivery, and in which trace. Its callbacks have the same. */
export interface Provenance extends TraceContext {
  api_key_id?: string | null | undefined;
}

export interface Delivery {
  id: string;
  project_id: string;
  kind: Kind;
  status: Status;
  queue: string;
  /** Its URL's origin or, for an endpoint's request, the name of that endpoint's lane. */
  origin: string;
  host: string;
  /** For an endpoint's request, as it was when the request was accepted. */
  url: string;
  endpoint_id: string | null;
  /** Its endpoint's URL at its last or next attempt, if the endpoint has ever been moved. */
  endpoint_url: string | null;
  /** What is appended to its endpoint's URL. */
  path: string | null;
  tenant: string | null;
  event_id: string | null;
  event_type: string | null;
  method: string;
  content_type: string | null;
  header_names: unknown;
  /** What only this kind's policy and routes understand. Not encrypted. */
  details: unknown;
  priority: number;
  /** Empty when there is none. */
  concurrency_key: string;
  /** While it is unfinished: its concurrency key, or '' without one in an ordered queue. */
  group_key: string | null;
  dedupe_key: string | null;
  max_attempts: number;
  timeout_ms: number;
  backoff_initial_ms: number;
  backoff_max_ms: number;
  /** Attempts spent from the current budget. */
  attempts_made: number;
  /** Attempts on record, over all budgets. */
  attempts_recorded: number;
  /** Rises each time the payload is replaced. */
  revision: number;
  /** Set while a cancel waits for the running attempt to end. */
  cancel_reason: string | null;
  response_status: number | null;
  end_reason: string | null;
  end_message: string | null;
  schedule_id: string | null;
  replayed_from: string | null;
  api_key_id: string | null;
  traceparent: string | null;
  tracestate: string | null;
  operation_id: string | null;
  user_id: string | null;
  original_request_id: string | null;
  parent_job_id: string | null;
  scheduled_at: Date | null;
  /** `scheduled_at` as the caller spelled it. */
  scheduled_as: string | null;
  due_at: Date;
  expires_at: Date | null;
  created_at: Date;
  updated_at: Date;
  started_at: Date | null;
  last_started_at: Date | null;
  finished_at: Date | null;
}

/** Why a response's body was not read to its end. */
export const RESPONSE_CUTS = ['timeout', 'size_limit', 'connection_lost', 'malformed', 'shutdown'] as const;
export type ResponseCut = (typeof RESPONSE_CUTS)[number];

export interface Attempt {
  number: number;
  /** Null if a shutdown or a crash interrupted it. */
  succeeded: boolean | null;
  response_status: number | null;
  error: string | null;
  excerpt: string | null;
  /** The target of a redirect, with secrets redacted. */
  location: string | null;
  response_cut: ResponseCut | null;
  retry: unknown;
  started_at: Date;
  finished_at: Date;
}
