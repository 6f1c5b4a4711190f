// A delivery of any kind, as lists and details show it.
import { headerText } from '../delivery/headers.ts';
import type { Attempt, Delivery } from '../delivery/model.ts';
import type { Policy } from '../delivery/policy.ts';
import { type WaitingFacts, whyWaiting } from '../delivery/waiting.ts';
import { iso, isoOrNull, SECOND } from '../time.ts';
import { traceIdOf } from '../tracing.ts';
import type { CallbackUrls } from './callbacks.ts';
import { type EndpointLabel, nameOfEndpoint } from './directory.ts';
import {
  redactedHeaders,
  type RequestDetail,
  requestStatus,
  type RequestSummary,
  viewAttempt,
  viewSummary,
} from './objects.ts';

export interface ItemRow extends Delivery {
  metadata: Record<string, unknown>;
  replayed: boolean;
  /** Of the latest failed attempt of its current budget. */
  attempt_error: string | null;
}

export type LinkedRow = Pick<Delivery, 'id' | 'status' | 'due_at'>;

export interface DetailRow extends Omit<ItemRow, 'replayed'> {
  attempts: Attempt[];
  waitingFacts: WaitingFacts | undefined;
  replays: LinkedRow[];
  callbacks: LinkedRow[];
}

function ownerOf(row: ItemRow, policy: Policy): RequestSummary['belongs_to'] {
  if (policy.runOf) return { type: 'run', id: policy.runOf(row) };
  if (policy.callbacks?.kind === row.kind)
    return { type: 'delivery', id: row.metadata[policy.callbacks.key] as string };
  if (row.event_id) return { type: 'event', id: row.event_id };
  return row.schedule_id ? { type: 'schedule', id: row.schedule_id } : null;
}

export function viewItem(
  row: ItemRow,
  policy: Policy,
  endpoint: EndpointLabel | undefined,
  now: number,
): RequestSummary {
  const summary = viewSummary(row, now);
  const isWaiting = summary.status === 'scheduled' || summary.status === 'queued';
  return {
    ...summary,
    url: policy.showsOnlyOrigin ? new URL(row.url).origin : summary.url,
    kind: row.kind,
    belongs_to: ownerOf(row, policy),
    failing: row.status === 'failed' || (isWaiting && row.attempts_made > 0),
    last_error: row.attempt_error ?? row.end_message,
    next_attempt_at: isWaiting ? iso(row.due_at) : null,
    operation_id: row.operation_id,
    api_key_id: row.api_key_id,
    endpoint_name: row.endpoint_id && (endpoint ? nameOfEndpoint(endpoint) : new URL(summary.url).host),
  };
}

export function viewDetail(
  row: DetailRow,
  policy: Policy,
  endpoint: EndpointLabel | undefined,
  now: number,
): RequestDetail {
  const link = (other: LinkedRow) => ({ id: other.id, status: requestStatus(other, now) });
  const urls = (row.kind === 'request' ? row.details : null) as CallbackUrls | null;
  return {
    ...viewItem({ ...row, replayed: row.replays.length > 0 }, policy, endpoint, now),
    max_attempts: row.max_attempts,
    timeout_seconds: Math.ceil(row.timeout_ms / SECOND),
    backoff: { initial_ms: row.backoff_initial_ms, max_ms: row.backoff_max_ms },
    content_type: row.content_type && headerText(row.content_type),
    headers: redactedHeaders((row.header_names as string[] | null) ?? []),
    priority: row.priority,
    dedupe_key: row.dedupe_key,
    concurrency_key: row.concurrency_key || null,
    callback_url: urls?.callback_url ?? null,
    failure_callback_url: urls?.failure_callback_url ?? null,
    keep_response: urls?.keep_response ?? false,
    expires_at: isoOrNull(row.expires_at),
    trace_id: traceIdOf(row),
    waiting: whyWaiting(row, row.waitingFacts, now, policy.queueNoun?.(row.queue)),
    cancel_requested: row.cancel_reason !== null,
    updated_at: iso(row.updated_at),
    cancelled_at: row.status === 'cancelled' ? isoOrNull(row.finished_at) : null,
    attempts: row.attempts.map(viewAttempt),
    replays: row.replays.map(link),
    callbacks: row.callbacks.map(link),
  };
}
