import { IdSource } from '../ids.ts';
import { stringifyJson } from '../json.ts';
import type { Keyring } from '../keyring.ts';
import { type Clock, dateOrNull, HOUR, SECOND } from '../time.ts';
import type { TraceContext } from '../tracing.ts';
import { DEFAULT_QUEUE, type Delivery, ID_PREFIX, type Kind, type Method, type Provenance } from './model.ts';
import { NO_PAYLOAD, sealPayload } from './payload.ts';

export const DEFAULTS = {
  max_attempts: 10,
  timeout_ms: 30 * SECOND,
  backoff_initial_ms: 5 * SECOND,
  backoff_max_ms: 6 * HOUR,
};

/** Stored as given. Times are Unix milliseconds. */
interface Extras {
  content_type?: string;
  details?: object;
  dedupe_key?: string;
  /** Shown to the caller. The delivery is due then, or now if that has passed. */
  scheduled_at?: number;
  scheduled_as?: string;
  expires_at?: number;
  /** In an ordered queue, it goes before everything that waits there. */
  goes_first?: boolean;
  schedule_id?: string;
  /** Unique for each schedule, so that no occurrence is made twice. */
  occurrence_at?: number;
  replayed_from?: string;
  operation_id?: string;
  user_id?: string;
  original_request_id?: string;
  parent_job_id?: string;
  endpoint_id?: string;
  /** What is appended to its endpoint's URL. */
  path?: string;
  tenant?: string;
}

export type Options = typeof DEFAULTS & { priority: number; concurrency_key: string };
export const OPTIONS = [...Object.keys(DEFAULTS), 'priority', 'concurrency_key'] as (keyof Options)[];

type Tuning = Options & { method: Method; queue: string };

/** What an API asks the engine to deliver. The URL has passed the guard. */
export interface DeliverySpec extends Extras, Partial<Tuning> {
  kind: Kind;
  url: URL;
  /** The destination that it counts towards, if that is not its URL's origin. */
  origin?: string;
  headers?: Record<string, string>;
  body?: Buffer | string;
  secrets?: unknown;
  metadata?: object;
  /** The event whose stored payload, of this many bytes, is its body. */
  event?: { id: string; type: string; bytes: number };
  /** The size of any other body that is read only when it is sent. */
  late_bytes?: number;
  /** The trace that its item names, in place of the call's. */
  trace?: TraceContext;
}

export interface NewDelivery extends Extras, Tuning, Provenance {
  id: string;
  project_id: string;
  kind: Kind;
  origin: string;
  host: string;
  url: string;
  payload: Buffer;
  header_names?: string[];
  /** JSON text, so that no number in it is rounded. */
  metadata?: string;
  event_id?: string;
  event_type?: string;
  /** What is sent beside the payload: an event's body, or one that its policy reads. */
  late_bytes?: number;
  /** With a dedupe key: the options that its caller gave. An upsert keeps the others as they are. */
  given?: (keyof Options)[];
  created_at: number;
}

/** Turns specs into rows: an id, defaults and a sealed payload. */
export class DeliveryFactory {
  readonly #ids = new IdSource();
  readonly keyring: Keyring;
  readonly #clock: Clock;

  constructor(keyring: Keyring, clock: Clock) {
    this.keyring = keyring;
    this.#clock = clock;
  }

  build(projectId: string, spec: DeliverySpec, provenance: Provenance): NewDelivery {
    const now = Math.floor(this.#clock.now());
    return {
      id: this.#ids.next(ID_PREFIX[spec.kind], now),
      project_id: projectId,
      kind: spec.kind,
      queue: spec.queue ?? DEFAULT_QUEUE,
      origin: spec.origin ?? spec.url.origin,
      host: spec.url.hostname,
      url: spec.url.href,
      method: spec.method ?? 'POST',
      payload: spec.event && !spec.headers ? NO_PAYLOAD : sealPayload(this.keyring, projectId, spec),
      content_type: spec.content_type,
      header_names: spec.headers && Object.keys(spec.headers),
      metadata: spec.metadata && stringifyJson(spec.metadata),
      details: spec.details,
      priority: spec.priority ?? 0,
      concurrency_key: spec.concurrency_key ?? '',
      dedupe_key: spec.dedupe_key,
      max_attempts: spec.max_attempts ?? DEFAULTS.max_attempts,
      timeout_ms: spec.timeout_ms ?? DEFAULTS.timeout_ms,
      backoff_initial_ms: spec.backoff_initial_ms ?? DEFAULTS.backoff_initial_ms,
      backoff_max_ms: spec.backoff_max_ms ?? DEFAULTS.backoff_max_ms,
      scheduled_at: spec.scheduled_at,
      scheduled_as: spec.scheduled_as,
      expires_at: spec.expires_at,
      goes_first: spec.goes_first,
      schedule_id: spec.schedule_id,
      occurrence_at: spec.occurrence_at,
      replayed_from: spec.replayed_from,
      api_key_id: provenance.api_key_id,
      traceparent: provenance.traceparent,
      tracestate: provenance.tracestate,
      operation_id: spec.operation_id,
      user_id: spec.user_id,
      original_request_id: spec.original_request_id,
      parent_job_id: spec.parent_job_id,
      endpoint_id: spec.endpoint_id,
      path: spec.path,
      tenant: spec.tenant,
      event_id: spec.event?.id,
      event_type: spec.event?.type,
      late_bytes: spec.event?.bytes ?? spec.late_bytes,
      given: spec.dedupe_key === undefined ? undefined : OPTIONS.filter((name) => spec[name] !== undefined),
      created_at: now,
    };
  }
}

/** The row as it will be once inserted, for responses that are written in the same commit. */
export function rowOf(delivery: NewDelivery): Delivery {
  const created = new Date(delivery.created_at);
  const due = new Date(Math.max(delivery.scheduled_at ?? 0, delivery.created_at));
  return {
    id: delivery.id,
    project_id: delivery.project_id,
    kind: delivery.kind,
    status: due > created ? 'scheduled' : 'queued',
    queue: delivery.queue,
    origin: delivery.origin,
    host: delivery.host,
    url: delivery.url,
    endpoint_id: delivery.endpoint_id ?? null,
    endpoint_url: null,
    path: delivery.path ?? null,
    tenant: delivery.tenant ?? null,
    event_id: delivery.event_id ?? null,
    event_type: delivery.event_type ?? null,
    method: delivery.method,
    content_type: delivery.content_type ?? null,
    header_names: delivery.header_names ?? null,
    details: delivery.details ?? null,
    priority: delivery.priority,
    concurrency_key: delivery.concurrency_key,
    group_key: delivery.concurrency_key || null,
    dedupe_key: delivery.dedupe_key ?? null,
    max_attempts: delivery.max_attempts,
    timeout_ms: delivery.timeout_ms,
    backoff_initial_ms: delivery.backoff_initial_ms,
    backoff_max_ms: delivery.backoff_max_ms,
    attempts_made: 0,
    attempts_recorded: 0,
    revision: 0,
    cancel_reason: null,
    response_status: null,
    end_reason: null,
    end_message: null,
    schedule_id: delivery.schedule_id ?? null,
    replayed_from: delivery.replayed_from ?? null,
    api_key_id: delivery.api_key_id ?? null,
    traceparent: delivery.traceparent ?? null,
    tracestate: delivery.tracestate ?? null,
    operation_id: delivery.operation_id ?? null,
    user_id: delivery.user_id ?? null,
    original_request_id: delivery.original_request_id ?? null,
    parent_job_id: delivery.parent_job_id ?? null,
    scheduled_at: dateOrNull(delivery.scheduled_at),
    scheduled_as: delivery.scheduled_as ?? null,
    due_at: due,
    expires_at: dateOrNull(delivery.expires_at),
    created_at: created,
    updated_at: created,
    started_at: null,
    last_started_at: null,
    finished_at: null,
  };
}
