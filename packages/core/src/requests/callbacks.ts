import type { z } from 'zod';
import { REDACTED } from '../delivery/excerpt.ts';
import type { DeliverySpec } from '../delivery/factory.ts';
import { type KeptResponse, viewResponse } from '../delivery/kept-response.ts';
import { type Attempt, CALLBACK_QUEUE } from '../delivery/model.ts';
import { conflict } from '../errors.ts';
import { stringifyJson } from '../json.ts';
import { mayRedirect, requireMayRedirect } from '../projects/redirects.ts';
import type { Scope } from '../projects/scopes.ts';
import { type callbackBody, type SummaryRow, viewAttempt, viewSummary } from './objects.ts';

/** The `details` of a request. */
export interface CallbackUrls {
  callback_url?: string;
  failure_callback_url?: string;
  keep_response?: boolean;
  /** Its sender may not be told of another caller's payload, so an upsert cannot keep these callbacks. */
  pinned?: true;
  /** Its sender may not be told what the destination answered. */
  hides_excerpts?: true;
}

export const hasCallbacks = (details: unknown) => {
  const { callback_url, failure_callback_url } = (details ?? {}) as CallbackUrls;
  return (callback_url ?? failure_callback_url) !== undefined;
};

/** A callback is a redirect of responses. This limits those of a key that may not see any but its own. */
export function limitCallbacks(spec: DeliverySpec, scopes: readonly Scope[]): DeliverySpec {
  if (!hasCallbacks(spec.details) || mayRedirect(scopes, 'responses')) return spec;
  const details: CallbackUrls = { ...spec.details, ...(spec.dedupe_key !== undefined && { pinned: true }) };
  if (!spec.endpoint_id) return { ...spec, details };
  // An endpoint answers to credentials that the sender does not hold.
  if (details.keep_response)
    requireMayRedirect(scopes, 'responses', 'A callback for a request to an endpoint with keep_response');
  return { ...spec, details: { ...details, keep_response: false, hides_excerpts: true } };
}

/** The details after an upsert, which keeps what it does not give. */
export function upsertedCallbacks(live: CallbackUrls, given: CallbackUrls | undefined): CallbackUrls | undefined {
  const { pinned, hides_excerpts: _, ...kept } = live;
  const omitted =
    pinned && (['callback_url', 'failure_callback_url'] as const).find((name) => live[name] && !given?.[name]);
  if (omitted)
    throw conflict(
      `This dedupe_key is held by a request with a ${omitted} from a key that may only send. Give one too`,
    );
  return Object.keys(kept).length > 0 ? { ...kept, ...given } : given;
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
  } satisfies z.input<typeof callbackBody>);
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
