import type { Claim } from '@sendwell/core/delivery/claim';
import type { Span, Tracer } from '@sendwell/core/tracing';
import type { Attempted } from './outcome.ts';

export const startAttemptSpan = (tracer: Tracer, claim: Claim) =>
  tracer.start('attempt', claim, {
    'sendwell.project.id': claim.project_id,
    'sendwell.delivery.id': claim.id,
    'sendwell.delivery.kind': claim.kind,
    'sendwell.endpoint.id': claim.endpoint_id ?? undefined,
    'sendwell.attempt': claim.attempts_made + 1,
  });

/** The names are OpenTelemetry's for an HTTP client. A failure's message may quote the receiver, so only its type is given. */
export function endAttemptSpan(
  span: Span,
  { policy, prepared, exchange, verdict }: Pick<Attempted, 'policy' | 'prepared' | 'exchange' | 'verdict'>,
): void {
  const { response, failure } = exchange;
  const url = policy.hasSecretUrl ? undefined : new URL(prepared.url);
  span.end({
    'http.request.method': prepared.method,
    'server.address': url?.hostname,
    'server.port': url && Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
    'http.response.status_code': response?.status,
    'error.type': verdict.type === 'success' ? undefined : (failure?.type ?? String(response!.status)),
  });
}
