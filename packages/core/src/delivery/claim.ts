import type { EndpointLabel } from '../requests/directory.ts';
import type { Attempt, CancelReason, Delivery, Kind, Method, Provenance } from './model.ts';

/** What may change under a running attempt: a cancel, a dedupe hit, or new limits on its queue. */
export interface CurrentVersion {
  /** Where Postgres keeps this version of the row: its `ctid`. Any change gives the row a new one. */
  ctid: string;
  revision: number;
  cancel_reason: CancelReason | null;
  due_at: number;
  origin: string;
  /** Its concurrency key, '' without one in an ordered queue, and otherwise null. */
  group_key: string | null;
  /** Whether a queue's limits or a group apply to it. */
  is_limited: boolean | null;
}

/** Columns that only the policies of rows with `details` need. Times are RFC 3339. */
export interface ClaimFacts {
  schedule_id: string | null;
  replayed_from: string | null;
  api_key_id: string | null;
  operation_id: string | null;
  user_id: string | null;
  original_request_id: string | null;
  scheduled_at: string | null;
  scheduled_as: string | null;
  created_at: string;
  started_at: string | null;
  /** JSON text, so that no number in it is rounded. */
  metadata: string;
  /** Sealed, in base64. */
  kept_response: string | null;
  /** Its excerpts are sealed until the claim is opened. */
  last_attempt:
    (Omit<Attempt, 'started_at' | 'finished_at'> & Record<'delivery_id' | 'started_at' | 'finished_at', string>) | null;
}

/** What only a request for an endpoint has. */
export interface EndpointFacts extends Pick<Delivery, 'path' | 'event_id' | 'event_type'> {
  /** The endpoint's revision at the time of the claim. Null if it no longer exists. */
  revision: number | null;
  /** The size of its event's payload, or else of its own. */
  payload_bytes: number;
  /** For the log. It is set once the endpoint has been read. */
  label?: EndpointLabel;
}

/** A delivery that one deliverer has claimed. Its result counts only while the row still holds `claim_token`. */
export interface Claim extends CurrentVersion {
  id: string;
  project_id: string;
  /** Rises when the project's secrets or catalogue change. */
  project_revision: number;
  claim_token: number;
  kind: Kind;
  queue: string;
  url: string;
  method: Method;
  payload: Buffer;
  /** With any body that is read only when it is sent. */
  payload_bytes: number;
  content_type: string | null;
  traceparent: string | null;
  tracestate: string | null;
  priority: number;
  attempts_made: number;
  max_attempts: number;
  timeout_ms: number;
  backoff_initial_ms: number;
  backoff_max_ms: number;
  crashes: number;
  expires_at: number | null;
  details: unknown;
  /** Null when `details` is. */
  facts: ClaimFacts | null;
  tenant: string | null;
  endpoint_id: string | null;
  endpoint: EndpointFacts | null;
}

/**
 * It stays the same across retries, and when an event is sent again. It changes with the payload, so that a receiver does
 * not drop the new one as a repeat.
 */
export const webhookId = ({ id, revision, details }: Pick<Claim, 'id' | 'revision'> & { details?: unknown }) =>
  (details as { webhook_id?: string } | null)?.webhook_id ?? (revision === 0 ? id : `${id}_${revision}`);

/** Only a claim with `details` has its key's id, and only such a claim is followed by other deliveries. */
export const provenanceOf = ({ facts, traceparent, tracestate }: Claim): Provenance => ({
  api_key_id: facts?.api_key_id,
  traceparent,
  tracestate,
});
