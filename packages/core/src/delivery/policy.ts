import { type ProjectSecrets, webhookHeaders } from '../signing.ts';
import { type Claim, webhookId } from './claim.ts';
import type { Consequence } from './consequence.ts';
import type { Exchange, Outgoing, Response } from './exchange.ts';
import type { DeliverySpec } from './factory.ts';
import { mergeHeaders } from './headers.ts';
import type { KeptResponse } from './kept-response.ts';
import type { FailureReason, Method } from './model.ts';
import type { Payload } from './payload.ts';
import type { Verdict } from './retry.ts';
import type { Outcome, Settlement } from './settle.ts';

/** A claim with its secrets opened. */
export interface DecryptedClaim {
  claim: Claim;
  payload: Payload;
  secrets: ProjectSecrets;
  /** The last response that was kept: this attempt's once it has one, and before that an earlier one's. */
  keptResponse?: KeptResponse;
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
  send?: (outgoing: Outgoing) => Promise<Exchange>;
}

/** It can never be sent, and fails with no attempt. */
export interface Undeliverable {
  reason: FailureReason;
  message: string;
}

/** It no longer needs to be sent, and is cancelled with no attempt. */
export interface Withdrawn {
  withdrawn: string;
}

type Preparation = PreparedRequest | Undeliverable | Withdrawn | Outcome;

/** All that differs between the kinds of delivery. */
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
}

/** The stored headers as the caller spelled them, with the content type and the trace context unless they have those. */
export function storedHeaders({ claim, payload }: DecryptedClaim): Record<string, string> {
  const headers: Record<string, string> = {};
  if (claim.content_type) headers['Content-Type'] = claim.content_type;
  if (claim.traceparent) headers.traceparent = claim.traceparent;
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
