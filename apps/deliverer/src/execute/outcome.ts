import { excerptOf, REDACTED, redirectTarget } from '@sendwell/core/delivery/excerpt';
import { backoffMs, planRetry, type Verdict } from '@sendwell/core/delivery/retry';
import type { Outcome, Report } from '@sendwell/core/delivery/settle';
import { STATUS_CODES } from 'node:http';
import type { DecryptedClaim, Policy, PreparedRequest } from './policies/policy.ts';
import type { Exchange } from './http/exchange.ts';

/** Our own headers that are no secret, and whose values are common words or numbers. */
const PUBLIC_HEADERS = new Set([
  'content-type',
  'traceparent',
  'webhook-id',
  'webhook-timestamp',
  'sendwell-request-id',
]);

export const secretsOf = (prepared: PreparedRequest) =>
  Object.entries(prepared.headers).flatMap(([name, value]) => (PUBLIC_HEADERS.has(name.toLowerCase()) ? [] : value));

export interface Attempted {
  policy: Policy;
  decrypted: DecryptedClaim;
  prepared: PreparedRequest;
  exchange: Exchange;
  started_at: number;
  finished_at: number;
  /** The latest that the database's clock can have shown by then. A wait counts from it, so that it is never short. */
  finishedBy: number;
}

function verdictOf({ policy, decrypted, exchange }: Attempted): Verdict {
  if (exchange.response) return policy.judge(exchange.response, decrypted);
  return exchange.failure.type === 'refused'
    ? { type: 'final', reason: 'undeliverable' }
    : { type: 'retry', reason: 'network_error' };
}

const isRedirect = (status: number) => status >= 300 && status < 400;

function describeStatus(status: number): string {
  const redirect = isRedirect(status) ? '; redirects are not followed' : '';
  return `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd() + redirect;
}

/** Judges an exchange by its kind's policy, and writes its report. */
export function outcomeOf(attempted: Attempted): Outcome {
  const { policy, decrypted, prepared, exchange, started_at, finished_at, finishedBy } = attempted;
  const { response, failure } = exchange;
  const verdict = verdictOf(attempted);
  const report: Report = {
    started_at,
    finished_at,
    response_status: response?.status ?? null,
    error: null,
    excerpt: null,
    location: null,
    response_cut: response?.cut ?? null,
  };
  if (verdict.type === 'success') return { type: 'succeeded', report };

  report.error = response ? describeStatus(response.status) : failure.message;
  if (policy.hasSecretUrl) report.error = report.error.replaceAll(new URL(prepared.url).hostname, REDACTED);
  else if (response) {
    const { status, headers, body, decompressed, proxyAuthorization = [] } = response;
    const secrets = secretsOf(prepared).concat(proxyAuthorization);
    report.excerpt = excerptOf(decompressed ?? body, secrets, policy.excerptBytes);
    if (isRedirect(status) && headers.location)
      report.location = redirectTarget(headers.location, prepared.url, secrets);
  }
  if (verdict.type === 'final') return { type: 'rejected', report, reason: verdict.reason };
  const backoff = Math.ceil(policy.retryDelayMs?.(decrypted, response) ?? backoffMs(decrypted.claim, Math.random()));
  const retryAfter = response && (policy.retryAfter?.(response, finishedBy) ?? response.headers['retry-after']);
  return {
    type: 'retryable',
    report: { ...report, finished_at: finishedBy },
    retry: planRetry(verdict.reason, backoff, retryAfter, finishedBy),
  };
}
