import { STATUS_CODES } from 'node:http';
import { excerptOf, REDACTED, redirectTarget } from '@sendwell/core/delivery/excerpt';
import type { Exchange } from '@sendwell/core/delivery/exchange';
import type { DecryptedClaim, Policy, PreparedRequest } from '@sendwell/core/delivery/policy';
import { backoffMs, planRetry, type Verdict } from '@sendwell/core/delivery/retry';
import type { Outcome, Report } from '@sendwell/core/delivery/settle';

/** Our own headers that are no secret, and whose values are common words or numbers. */
const PUBLIC_HEADERS = new Set([
  'content-type',
  'traceparent',
  'tracestate',
  'webhook-id',
  'webhook-timestamp',
  'sendwell-request-id',
  'sendwell-test',
]);

export const secretsOf = ({ headers, secrets = [] }: PreparedRequest) =>
  Object.entries(headers)
    .flatMap(([name, value]) => (PUBLIC_HEADERS.has(name.toLowerCase()) ? [] : value))
    .concat(secrets);

export interface Attempted {
  policy: Policy;
  decrypted: DecryptedClaim;
  prepared: PreparedRequest;
  exchange: Exchange;
  verdict: Verdict;
  started_at: number;
  finished_at: number;
}

export function verdictOf(policy: Policy, decrypted: DecryptedClaim, exchange: Exchange): Verdict {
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

/** Writes the report of a judged exchange, and plans its retry. */
export function outcomeOf(attempted: Attempted): Outcome {
  const { policy, decrypted, prepared, exchange, verdict, started_at, finished_at } = attempted;
  const { response, failure } = exchange;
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
  if (response) {
    const { status, headers, body, decompressed, proxyAuthorization = [] } = response;
    const secrets = secretsOf(prepared).concat(proxyAuthorization);
    report.excerpt = excerptOf(decompressed ?? body, secrets, policy.excerptBytes);
    if (isRedirect(status) && headers.location && !policy.hasSecretUrl)
      report.location = redirectTarget(headers.location, prepared.url, secrets);
  }
  if (verdict.type === 'final') return { type: 'rejected', report, reason: verdict.reason };
  const backoff = Math.ceil(policy.retryDelayMs?.(decrypted, response) ?? backoffMs(decrypted.claim, Math.random()));
  const retryAfter = response && (policy.retryAfter?.(response, finished_at) ?? response.headers['retry-after']);
  return { type: 'retryable', report, retry: planRetry(verdict.reason, backoff, retryAfter, finished_at) };
}
