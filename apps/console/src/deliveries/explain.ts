import type { AttemptObject, RequestSummary } from '@sendwell/core/requests/objects';
import { duration } from '../ui/format.ts';

type Retry = NonNullable<AttemptObject['retry']>;

const CAUSES: Record<Retry['reason'], string> = {
  network_error: 'no response arrived',
  http_403: 'the destination refused it for now (403 with Retry-After)',
  http_408: 'the destination timed out (408)',
  http_429: 'the destination is rate limiting (429)',
  http_5xx: 'the destination had a server error (5xx)',
  http_other: 'this kind of delivery is retried after such a response',
};

function explainDelay({
  delay_source,
  retry_after_status,
  retry_after_raw,
  retry_after_truncated,
  backoff_delay_ms,
}: Retry): string {
  const header = `Retry-After: ${retry_after_raw}${retry_after_truncated ? '…' : ''}`;
  if (delay_source === 'retry_after') {
    const capped = retry_after_status === 'capped' ? ', capped at 24 h' : '';
    return `The wait follows “${header}”${capped}; backoff alone would be ${duration(backoff_delay_ms)}.`;
  }
  if (retry_after_status === null) return '';
  return `The usual backoff applies, since “${header}” ${retry_after_status === 'invalid' ? 'could not be read' : 'asks for no more'}.`;
}

export const explainRetry = (retry: Retry) =>
  `Retry after ${duration(retry.selected_delay_ms)}, because ${CAUSES[retry.reason]}. ${explainDelay(retry)}`.trim();

const CUTS: Record<NonNullable<AttemptObject['response_cut']>, string> = {
  timeout: 'the timeout passed',
  size_limit: 'it was longer than 64 MiB',
  connection_lost: 'the connection was lost',
  malformed: 'it was not valid HTTP',
  shutdown: 'the deliverer shut down',
};

export const explainCut = (cut: keyof typeof CUTS) => `The response was not read to its end, because ${CUTS[cut]}.`;

const BY_REASON: Record<string, string> = {
  expired: 'It ran out of time. Check for a paused queue, a tight limit or a held destination. A replay has no expiry.',
  'endpoint-disabled': 'Enable its endpoint once that works again, and then replay what failed.',
  crashed: 'Deliverers kept dying while they held it. Check their logs and their memory limit.',
  undeliverable: 'It could not be sent at all. A private address must be listed in SENDWELL_ALLOW_DESTINATIONS.',
  'rejected-by-endpoint':
    'The endpoint asked for no retry, with X-Jobs-Retry or Upstash-NonRetryable-Error. Its response should say why.',
  'auth-unresolvable': 'The endpoint could not resolve the user that this job acts for.',
};

const BY_STATUS: [RegExp, string][] = [
  [/^3/, 'Redirects are never followed. Send it to the address that the destination redirects to.'],
  [
    /^40[13]/,
    'The destination refused the credentials. Check the Authorization header, and the signing secret that it verifies with.',
  ],
  [/^40[45]|^410/, 'The destination has no such route. Check the URL and the method.'],
  [/^429/, 'The destination is getting more than it can take. Give the queue a rate or a parallelism limit.'],
  [
    /^408|^5/,
    'The fault is at the destination. Its response and its logs should say what went wrong, and the same call can succeed once that is fixed.',
  ],
  [
    /^4/,
    'The destination rejected the content, so the same body will fail again until that side changes. Read its response.',
  ],
];

/** What an operator can do about a failure. */
export function advise({ kind, failure_reason: reason, response_status: status, last_error }: RequestSummary): string {
  // A job's latest response may be from before its replay, so only its error tells whether it was sent.
  const isUnsent = reason === 'undeliverable' || (reason === 'permanent-status' && !last_error?.startsWith('HTTP'));
  if (kind === 'job' && isUnsent)
    return 'It was not sent. Check that the catalogue still has its operation, and that its address is allowed.';
  return (
    BY_REASON[reason ?? ''] ??
    BY_STATUS.find(([pattern]) => pattern.test(String(status)))?.[1] ??
    'No response arrived. Check that the host name resolves, that the service is up and reachable from the deliverers, and that it answers within the timeout.'
  );
}
