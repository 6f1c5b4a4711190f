import type { Provenance } from '@sendwell/core/delivery/model';
import { ApiError } from '@sendwell/core/errors';
import type { Actor } from '@sendwell/core/projects/audit';
import { type Span, type TraceContext, type Tracer, validContext } from '@sendwell/core/tracing';

/** What a call stores with the deliveries that it creates. An item may name a trace of its own. */
export type ProvenanceOf = (own?: TraceContext) => Provenance;

/** A call, as far as the deliveries that it creates need to know it. */
export interface Creator<Owner = { id: string }> {
  project: Owner;
  provenance: ProvenanceOf;
}

interface Origin {
  actor?: Actor;
  /** Only those of a caller who may choose the trace. */
  headers?: object;
  requestId?: string;
}

/**
 * Runs a call. If spans are exported, a call that creates deliveries gets one span in each trace that it creates them in.
 * Other calls get none.
 */
export function withProvenance<Result>(
  tracer: Tracer | undefined,
  { actor, headers = {}, requestId }: Origin,
  run: (provenance: ProvenanceOf) => Promise<Result>,
): Promise<Result> {
  const api_key_id = actor?.type === 'key' ? actor.id! : undefined;
  const ofCall = { api_key_id, ...validContext(headers) };
  if (!tracer) return run((own) => (own ? { api_key_id, ...own } : ofCall));

  const spans = new Map<TraceContext['traceparent'], Span>();
  const attributes = { 'sendwell.api_key.id': api_key_id, 'sendwell.request_id': requestId };
  const end = (error?: string) => spans.forEach((span) => span.end({ 'error.type': error }));
  return run((parent = ofCall) => {
    if (!spans.has(parent.traceparent)) spans.set(parent.traceparent, tracer.start('accept', parent, attributes));
    return { api_key_id, ...spans.get(parent.traceparent)!.context };
  }).then(
    (result) => (end(), result),
    (error: unknown) => {
      end(error instanceof ApiError ? error.code : 'internal_error');
      throw error;
    },
  );
}
