// The objects that the API returns, and the views that make them from rows.
import { z } from 'zod';
import { REDACTED } from '../delivery/excerpt.ts';
import type { NewDelivery } from '../delivery/factory.ts';
import { type Attempt, type Delivery, RESPONSE_CUTS } from '../delivery/model.ts';
import { type Retry, RETRY_REASONS } from '../delivery/retry.ts';
import { waitingObject } from '../delivery/waiting.ts';
import { timestamp } from '../fields.ts';
import { pageOf } from '../paging.ts';
import { restricted } from '../projects/scopes.ts';
import { iso, isoOrNull } from '../time.ts';
import { ALL_KINDS } from './kinds.ts';
import { joinPath } from './path.ts';
import { isTest } from './test-mark.ts';

export const REQUEST_STATUSES = ['scheduled', 'queued', 'delivering', 'succeeded', 'failed', 'cancelled'] as const;
export type RequestStatus = (typeof REQUEST_STATUSES)[number];

const common = {
  id: z.string(),
  replayed_from_request_id: z.string().nullable(),
  status: z.enum(REQUEST_STATUSES),
  scheduled_at: timestamp.nullable(),
  created_at: timestamp,
};

export const enqueuedRequest = z
  .object({ ...common, project_id: z.string(), deduped: z.boolean() })
  .meta({ model: 'EnqueuedRequest' });

/** What a callback tells of its request. */
const ownFields = z.object({
  ...common,
  replayed: z.boolean().describe('Whether a replay has been made from it'),
  schedule_id: z.string().nullable(),
  endpoint_id: z.string().nullable(),
  event_id: z.string().nullable(),
  event_type: z.string().nullable(),
  test: z.boolean().describe('Whether it is a test of its endpoint. Bulk replays leave those out'),
  tenant: z.string().nullable(),
  url: z
    .string()
    .describe("For an endpoint's request, where its last attempt went or its next will go. For a job, only the origin"),
  method: z.string(),
  queue: z.string(),
  started_at: timestamp.nullable(),
  completed_at: timestamp.nullable(),
  attempt_count: z.int(),
  response_status: z.int().nullable().describe('Of the latest attempt'),
  failure_reason: z.string().nullable(),
  error_message: z.string().nullable().describe('Why it failed for good'),
  metadata: z.record(z.string(), z.unknown()),
});

export const requestSummary = ownFields
  .extend({
    kind: z.enum(ALL_KINDS),
    belongs_to: z
      .object({ type: z.enum(['run', 'event', 'schedule', 'delivery']), id: z.string() })
      .nullable()
      .describe('Its run, event or schedule, or the delivery whose callback it is'),
    failing: z.boolean().describe('Whether it has failed, or is waiting after a failed attempt'),
    last_error: z.string().nullable().describe('The error of the latest failed attempt, or else why it ended'),
    next_attempt_at: timestamp.nullable().describe('Null unless it is scheduled or queued'),
    operation_id: z.string().nullable().describe('Of a job'),
    endpoint_name: z.string().nullable().describe("Its endpoint's name, or else its key, or else its host"),
    api_key_id: z
      .string()
      .nullable()
      .describe('The key that created it. Null if a schedule, a source or the admin did'),
  })
  .meta({ model: 'Delivery' });

export const requestPage = pageOf(requestSummary)
  .extend({
    history_retention_days: z.int(),
    history_cutoff_at: timestamp,
    has_hidden_history: z.boolean(),
  })
  .meta({ model: 'RequestPage' });

const retryObject = z
  .object({
    reason: z.enum(RETRY_REASONS),
    retry_after_raw: z.string().nullable(),
    retry_after_truncated: z.boolean(),
    retry_after_escaped: z.boolean(),
    retry_after_status: z.enum(['valid', 'invalid', 'capped']).nullable(),
    retry_after_delay_ms: z.int().nullable(),
    backoff_delay_ms: z.int(),
    selected_delay_ms: z.int(),
    delay_source: z.enum(['exponential_backoff', 'retry_after']),
    next_attempt_at: timestamp,
  })
  .meta({ model: 'Retry' });

export const attemptObject = z
  .object({
    attempt_number: z.int(),
    status: z
      .enum(['succeeded', 'failed', 'interrupted'])
      .describe('One that a shutdown or a crash interrupted is repeated under the same number'),
    response_status_code: z.int().nullable(),
    error_message: z.string().nullable(),
    response_excerpt: restricted(z.string()).nullable(),
    location: restricted(z.string()).nullable().describe('The target of a redirect, with secrets redacted'),
    response_cut: z.enum(RESPONSE_CUTS).nullable().describe("Why the response's body was not read to its end"),
    duration_ms: z.int(),
    started_at: timestamp,
    completed_at: timestamp,
    retry: retryObject.nullable(),
  })
  .meta({ model: 'Attempt' });

const linked = z.object({ id: z.string(), status: z.enum(REQUEST_STATUSES) }).meta({ model: 'LinkedDelivery' });

export const requestDetail = requestSummary
  .extend({
    max_attempts: z.int(),
    timeout_seconds: z.int(),
    backoff: z.object({ initial_ms: z.int(), max_ms: z.int() }),
    content_type: z.string().nullable(),
    headers: z.record(z.string(), z.literal(REDACTED)),
    priority: z.int(),
    dedupe_key: z.string().nullable(),
    concurrency_key: z.string().nullable(),
    callback_url: z.string().nullable(),
    failure_callback_url: z.string().nullable(),
    keep_response: z.boolean(),
    expires_at: timestamp.nullable(),
    trace_id: z.string().nullable().describe('Of the trace that it was accepted in'),
    waiting: waitingObject.nullable().describe('Why it has not started. Null unless it is scheduled or queued'),
    cancel_requested: z.boolean(),
    updated_at: timestamp,
    cancelled_at: timestamp.nullable(),
    attempts: z.array(attemptObject),
    replays: z.array(linked).describe('The replays made from it, oldest first. At most the latest 200'),
    callbacks: z.array(linked).describe('The callbacks that report on it, oldest first. At most the latest 200'),
  })
  .meta({ model: 'RequestDetail' });

export const deliveryDetail = requestDetail
  .extend({
    alert: z
      .looseObject({ type: z.string(), text: z.string() })
      .optional()
      .describe('For an alert: what it said, with the fields of its type'),
  })
  .meta({ model: 'DeliveryDetail' });

export const payloadObject = z
  .object({
    content_type: z.string().nullable(),
    body_base64: z.string().describe('The bytes that the destination is sent. Empty if there is no body'),
  })
  .meta({ model: 'Payload' });

export const responseObject = z
  .object({
    status: z.int(),
    headers: z.record(z.string(), z.string()).describe('Names are in lower case'),
    body_base64: z.string().describe("Decompressed. Echoes of the request's header values are redacted"),
    truncated: z.boolean().describe('The body was longer than 64 KB, or broke off'),
  })
  .meta({ model: 'KeptResponse' });

export const callbackBody = ownFields
  .extend({
    last_attempt: attemptObject.nullable(),
    response: responseObject.nullish().describe('Only for a request with keep_response'),
  })
  .meta({ model: 'Callback' });

export type EnqueuedRequest = z.output<typeof enqueuedRequest>;
export type RequestSummary = z.output<typeof requestSummary>;
export type RequestDetail = z.output<typeof requestDetail>;
export type DeliveryDetail = z.output<typeof deliveryDetail>;
export type AttemptObject = z.output<typeof attemptObject>;

export type SummaryRow = Pick<
  Delivery,
  | 'id'
  | 'status'
  | 'url'
  | 'endpoint_id'
  | 'endpoint_url'
  | 'path'
  | 'tenant'
  | 'event_id'
  | 'event_type'
  | 'details'
  | 'method'
  | 'queue'
  | 'replayed_from'
  | 'schedule_id'
  | 'attempts_made'
  | 'response_status'
  | 'end_reason'
  | 'end_message'
  | 'scheduled_at'
  | 'scheduled_as'
  | 'due_at'
  | 'created_at'
  | 'started_at'
  | 'finished_at'
> & { metadata: Record<string, unknown>; replayed?: boolean };

export function requestStatus(row: Pick<Delivery, 'status' | 'due_at'>, now: number): RequestStatus {
  return row.status === 'blocked' || (row.status === 'scheduled' && row.due_at.getTime() <= now)
    ? 'queued'
    : row.status;
}

/** `hit` is the live request that the dedupe key matched. */
export const viewEnqueued = (delivery: NewDelivery, hit?: Delivery): EnqueuedRequest => ({
  id: hit?.id ?? delivery.id,
  project_id: delivery.project_id,
  replayed_from_request_id: delivery.replayed_from ?? null,
  status: (delivery.scheduled_at ?? 0) > delivery.created_at ? 'scheduled' : 'queued',
  scheduled_at: delivery.scheduled_as ?? isoOrNull(delivery.scheduled_at),
  created_at: iso(hit?.created_at ?? delivery.created_at),
  deduped: hit !== undefined,
});

export const viewSummary = (row: SummaryRow, now: number): z.output<typeof ownFields> => ({
  id: row.id,
  replayed_from_request_id: row.replayed_from,
  replayed: row.replayed ?? false,
  schedule_id: row.schedule_id,
  endpoint_id: row.endpoint_id,
  event_id: row.event_id,
  event_type: row.event_type,
  test: isTest(row),
  tenant: row.tenant,
  url: row.endpoint_url ? joinPath(row.endpoint_url, row.path) : row.url,
  method: row.method,
  queue: row.queue,
  status: requestStatus(row, now),
  scheduled_at: row.scheduled_as ?? isoOrNull(row.scheduled_at),
  created_at: iso(row.created_at),
  started_at: isoOrNull(row.started_at),
  completed_at: row.status === 'cancelled' ? null : isoOrNull(row.finished_at),
  attempt_count: row.attempts_made,
  response_status: row.response_status,
  failure_reason: row.status === 'failed' ? row.end_reason : null,
  error_message: row.end_message,
  metadata: row.metadata,
});

export const viewAttempt = (attempt: Attempt): AttemptObject => ({
  attempt_number: attempt.number,
  status: attempt.succeeded === null ? 'interrupted' : attempt.succeeded ? 'succeeded' : 'failed',
  response_status_code: attempt.response_status,
  error_message: attempt.error,
  response_excerpt: attempt.excerpt,
  location: attempt.location,
  response_cut: attempt.response_cut,
  duration_ms: attempt.finished_at.getTime() - attempt.started_at.getTime(),
  started_at: iso(attempt.started_at),
  completed_at: iso(attempt.finished_at),
  retry: attempt.retry as Retry | null,
});

export const redactedHeaders = (names: string[]) => Object.fromEntries(names.map((name) => [name, REDACTED] as const));
