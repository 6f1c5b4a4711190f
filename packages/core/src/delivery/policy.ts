import type { SummaryRow } from '../requests/objects.ts';
import { type ProjectSecrets, webhookHeaders } from '../signing.ts';
import type { Query, Sql } from '../sql.ts';
import { iso } from '../time.ts';
import type { TraceContext } from '../tracing.ts';
import { type Claim, webhookId } from './claim.ts';
import type { Consequence } from './consequence.ts';
import type { Exchange, Outgoing, Response, Sender } from './exchange.ts';
import type { DeliverySpec } from './factory.ts';
import { findHeader, mergeHeaders } from './headers.ts';
import type { KeptResponse } from './kept-response.ts';
import type { Attempt, Delivery, FailureReason, Kind, Method } from './model.ts';
import type { Payload } from './payload.ts';
import type { Verdict } from './retry.ts';
import type { Outcome, Settlement } from './settle.ts';
import type { Wakeups } from './wakeups.ts';

/** A claim with its secrets opened. */
export interface DecryptedClaim {
  claim: Claim;
  payload: Payload;
  secrets: ProjectSecrets;
  /** The last response that was kept: this attempt's once it has one, and before that an earlier one's. */
  keptResponse?: KeptResponse;
  /** Of this attempt's span, if spans are exported. */
  trace?: TraceContext;
}

export interface PreparedRequest {
  /** Its path and query are sent exactly as they stand here. */
  url: string;
  method: Method;
  /** All of them, the stored ones included. Echoes of their values are redacted from the excerpt. */
  headers: Record<string, string>;
  body: Buffer;
  /** Further texts whose echoes are redacted. */
  secrets?: string[];
  /** In place of a plain send. Any header that it adds must be added to `headers`, so that its echoes are redacted. */
  exchange?: (outgoing: Outgoing, sender: Sender) => Promise<Exchange>;
}

/** Either the request to send, or how the claim ends with no attempt. */
export type Preparation = { send: PreparedRequest } | { end: Outcome };

export const undeliverable = (message: string, reason: FailureReason = 'undeliverable'): Preparation => ({
  end: { type: 'abandoned', reason, message },
});

/** A finished delivery, and the copy that is to send it again. */
export interface Replay {
  source: Delivery;
  spec: DeliverySpec;
}

export type Erased = Pick<Delivery, 'id' | 'project_id' | 'kind' | 'endpoint_id' | 'event_id' | 'details'>;

/** What a caller can do to a delivery. */
export type Action = 'cancel' | 'replay' | 'send-now';

/** All that differs between the kinds of delivery, in the deliverer and in the api. */
export interface Policy {
  /** How much of a failed response goes on record. */
  excerptBytes: number;
  /** No redirect target and no host name goes on record. `prepare` gives the parts of the URL as `secrets`. */
  hasSecretUrl?: true;
  /** Whether the response is stored with the attempt's result. */
  keepsResponse?(decrypted: DecryptedClaim): boolean;
  /** How much of any response `followUps` needs. */
  responseBytes?(decrypted: DecryptedClaim): number;
  /** A throw hands the claim back for a few seconds, and spends nothing. */
  prepare(decrypted: DecryptedClaim, now: number): Preparation | Promise<Preparation>;
  judge(response: Response, decrypted: DecryptedClaim): Verdict;
  /** In place of the exponential backoff. */
  retryDelayMs?(decrypted: DecryptedClaim, response: Response | undefined): number;
  /** In place of the response's `Retry-After` header, and in the same form. */
  retryAfter?(response: Response, now: number): string | undefined;
  /** Whether this 429 concerns only the one delivery, so that it must not slow down others to the same destination. */
  refusesOnlyThis?(response: Response): boolean;
  /** Deliveries to commit with this result. Asked only of rows that have `details`, after every kind of outcome. */
  followUps?(
    decrypted: DecryptedClaim,
    settlement: Settlement,
    response: Response | undefined,
    now: number,
  ): DeliverySpec[];
  /** Like `followUps`, for what can only be decided from stored state. */
  consequence?(
    decrypted: DecryptedClaim,
    settlement: Settlement,
    response: Response | undefined,
  ): Consequence | undefined;
  /** Is told of each result once it has been committed. */
  settled?(claim: Claim, settlement: Settlement): void;
  /** Like `followUps`, for a delivery that is cancelled while it waits. */
  afterCancel?(
    this: void,
    row: SummaryRow & Pick<Delivery, 'details'>,
    last?: Attempt,
    kept?: KeptResponse,
  ): DeliverySpec[];
  /** Its URL holds parameters that not every key may see, so only the origin is shown or can be searched. */
  showsOnlyOrigin?: true;
  /** The kind of its callbacks, which share this policy, and the key of their metadata that holds its id. */
  callbacks?: { kind: Kind; key: string };
  /** The id of the run that it is part of. */
  runOf?(delivery: Delivery): string;
  /** What its users call this queue, if they have another word for it. */
  queueNoun?(queue: string): string | undefined;
  /** Further fields of its detail, which any key that may read can see. */
  describe?(payload: Payload): object;
  /** Its body, if that is stored apart from it. */
  readBody?(delivery: Delivery, reserve: (bytes: number) => Promise<void>): Promise<Buffer | undefined>;
  /** Why an action makes no sense for this delivery, or for any of its kind if none is given, and what to call instead. */
  refusal?(action: Action, delivery?: Delivery): string | undefined | Promise<string | undefined>;
  /** Conditions in SQL on the view `delivery`. A bulk call skips the rows that meet them. */
  bulkSkips?: Partial<Record<Action, string>>;
  /** Replays these under their own ids and not as copies, in the caller's transaction. Gives those that it changed. */
  replayInPlace?(
    this: void,
    sql: Sql,
    projectId: string,
    due: { id: string; at?: number }[],
    now: number,
  ): Promise<Delivery[]>;
  /** Gives each copy as it is to be stored, or nothing for one that can no longer be sent. */
  adaptReplays?(sql: Sql, replays: Replay[]): Promise<(DeliverySpec | undefined)[]>;
  /** A lock that `afterErase` needs, and that must come before any on a row of `work`. */
  eraseLock?(projectId: string): Query;
  /** Erases what these deliveries leave in its own tables, in the transaction that has just erased them. */
  afterErase?(sql: Sql, erased: Erased[]): Promise<Wakeups | void>;
  /** Runs in the transaction that stores the copies of these deliveries. */
  beforeReplay?(sql: Sql, projectId: string, sources: Delivery[]): Promise<void>;
}

/** A request to an endpoint has a policy of its own. Every other delivery has that of its kind. */
export type PolicyName = Kind | 'endpoint';

export const policyNameOf = ({ kind, endpoint_id }: Pick<Delivery, 'kind' | 'endpoint_id'>): PolicyName =>
  endpoint_id ? 'endpoint' : kind;

/** The stored headers as the caller spelled them, with the content type, the trace context and a run's planned time. */
export function storedHeaders({ claim, payload, trace = claim }: DecryptedClaim): Record<string, string> {
  const headers: Record<string, string> = {};
  if (claim.content_type) headers['Content-Type'] = claim.content_type;
  if (trace.traceparent && !findHeader(payload.headers, 'traceparent')) {
    headers.traceparent = trace.traceparent;
    if (trace.tracestate) headers.tracestate = trace.tracestate;
  }
  const planned = (claim.details as { planned_at?: number } | null)?.planned_at;
  if (planned) headers['sendwell-scheduled-at'] = iso(planned);
  return Object.keys(payload.headers).length > 0 ? mergeHeaders(headers, payload.headers) : headers;
}

/** The stored headers, with Sendwell's own and the Standard Webhooks signature of `body`. */
export function signedHeaders(decrypted: DecryptedClaim, body: Buffer, now: number): Record<string, string> {
  const { claim, secrets } = decrypted;
  const headers = Object.assign(storedHeaders(decrypted), webhookHeaders(secrets.webhook, webhookId(claim), body, now));
  headers['sendwell-request-id'] = claim.id;
  headers['sendwell-attempt'] = String(claim.attempts_made + 1);
  return headers;
}
