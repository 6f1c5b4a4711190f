import { REDACTED } from '../delivery/excerpt.ts';
import type { DeliverySpec } from '../delivery/factory.ts';
import { type KeptResponse, viewResponse } from '../delivery/kept-response.ts';
import { type Attempt, CALLBACK_QUEUE } from '../delivery/model.ts';
import { stringifyJson } from '../json.ts';
import { mayRedirect, requireMayRedirect } from '../projects/redirects.ts';
import type { Scope } from '../projects/scopes.ts';
import { type SummaryRow, viewAttempt, viewSummary } from './objects.ts';

/** The `details` of a request. */
export interface CallbackUrls {
  callback_url?: string;
  failure_callback_url?: string;
  keep_response?: true;
  /** Its sender may not be told what the destination answered. */
  hides_excerpts?: true;
}

export const hasCallbacks = (details: unknown) => {
  const { callback_url, failure_callback_url } = (details ?? {}) as CallbackUrls;
  return (callback_url ?? failure_callback_url) !== undefined;
};

/** An endpoint answers to credentials that the sender does not hold, so a callback is a redirect of its responses. */
export function limitCallbacks(spec: DeliverySpec, scopes: readonly Scope[]): DeliverySpec {
  if (!hasCallbacks(spec.details) || !spec.endpoint_id || mayRedirect(scopes, 'responses')) return spec;
  if ((spec.details as CallbackUrls).keep_response)
    requireMayRedirect(scopes, 'responses', 'A callback for a request to an endpoint with keep_response');
  return { ...spec, details: { ...spec.details, hides_excerpts: true } };
}

const withoutExcerpts = (attempt: Attempt): Attempt => ({
  ...attempt,
  excerpt: attempt.excerpt && REDACTED,
  location: attempt.location && REDACTED,
});

/** The callbacks owed for a request that has just finished. Their body is its summary, with `last_attempt` and any kept `response`. */
export function callbacksFor(
  row: SummaryRow,
  urls: CallbackUrls,
  lastAttempt: Attempt | undefined,
  kept: KeptResponse | undefined,
): DeliverySpec[] {
  const targets = [urls.callback_url, row.status === 'failed' ? urls.failure_callback_url : undefined];
  if (targets.every((url) => url === undefined)) return [];
  const noResponse = urls.keep_response ? null : undefined;
  // An upsert resets the count. Earlier attempts sent another payload, which may have been somebody else's.
  const wasSent = row.attempts_made > 0;
  const body = stringifyJson({
    ...viewSummary(wasSent ? row : { ...row, response_status: null }, 0),
    last_attempt:
      wasSent && lastAttempt ? viewAttempt(urls.hides_excerpts ? withoutExcerpts(lastAttempt) : lastAttempt) : null,
    response: wasSent && kept ? viewResponse(kept) : noResponse,
  });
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
