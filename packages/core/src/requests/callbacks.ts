import type { DeliverySpec } from '../delivery/factory.ts';
import { type Attempt, CALLBACK_QUEUE } from '../delivery/model.ts';
import { type SummaryRow, viewAttempt, viewSummary } from './objects.ts';

/** The `details` of a request. */
export interface CallbackUrls {
  callback_url?: string;
  failure_callback_url?: string;
}

/** The callbacks owed for a request that has just finished. Their body is its summary, with `last_attempt`. */
export function callbacksFor(row: SummaryRow, urls: CallbackUrls, lastAttempt: Attempt | undefined): DeliverySpec[] {
  const targets = [urls.callback_url, row.status === 'failed' ? urls.failure_callback_url : undefined];
  const body = JSON.stringify({ ...viewSummary(row, 0), last_attempt: lastAttempt ? viewAttempt(lastAttempt) : null });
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
