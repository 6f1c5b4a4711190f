import type { DeliverySpec } from '../delivery/factory.ts';
import { type Attempt, CALLBACK_QUEUE } from '../delivery/model.ts';
import { stringifyJson } from '../json.ts';
import { allows, CONTENT_SCOPES, type Scope } from '../projects/scopes.ts';
import { type SummaryRow, viewAttempt, viewSummary } from './objects.ts';

/** The `details` of a request. */
export interface CallbackUrls {
  callback_url?: string;
  failure_callback_url?: string;
  /** A dedupe hit must give the same callback URLs. */
  pinned?: true;
}

/**
 * A dedupe hit keeps the callbacks of the live request. A key that may not see responses could therefore plant a callback
 * under a dedupe key, and be told the metadata and the response of what another key sends later. Pinning prevents that.
 */
export const pinCallbacks = (spec: DeliverySpec, scopes: readonly Scope[]): DeliverySpec =>
  spec.dedupe_key !== undefined && spec.details && !allows(scopes, CONTENT_SCOPES)
    ? { ...spec, details: { ...spec.details, pinned: true } }
    : spec;

/** The callbacks owed for a request that has just finished. Their body is its summary, with `last_attempt`. */
export function callbacksFor(row: SummaryRow, urls: CallbackUrls, lastAttempt: Attempt | undefined): DeliverySpec[] {
  const targets = [urls.callback_url, row.status === 'failed' ? urls.failure_callback_url : undefined];
  const body = stringifyJson({ ...viewSummary(row, 0), last_attempt: lastAttempt ? viewAttempt(lastAttempt) : null });
  return [...new Set(targets)]
    .filter((url) => url !== undefined)
    .map((url) => ({
      kind: 'callback',
      url: new URL(url),
      body,
      content_type: 'application/json',
      queue: CALLBACK_QUEUE,
      metadata: { request_id: row.id },
    }));
}
