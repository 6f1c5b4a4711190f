/** The two headers of W3C Trace Context, which say what trace a piece of work belongs to. */
export interface TraceContext {
  traceparent?: string | null | undefined;
  tracestate?: string | null | undefined;
}

type Attributes = Record<string, string | number | undefined>;

/** A span that is never ended is never exported. */
export interface Span {
  /** Makes the span the parent of what follows. */
  context: TraceContext;
  /** The span has failed if there is an `error.type`. */
  end(attributes?: Attributes): void;
}

/** Spans leave the installation, so they take only ids, hosts and numbers: no body, header value or path. */
export interface Tracer {
  start(name: 'accept' | 'attempt', parent: TraceContext, attributes: Attributes): Span;
}

const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;
/** The standard asks that 512 characters are passed on. */
const TRACESTATE = /^[\t -~]{1,512}$/;

/** The standard has a receiver ignore what it cannot parse, so that tracing never fails a call. */
export function validContext(given: { traceparent?: unknown; tracestate?: unknown }): TraceContext | undefined {
  const { traceparent, tracestate } = given;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  const isValid = typeof tracestate === 'string' && TRACESTATE.test(tracestate);
  return { traceparent, tracestate: isValid ? tracestate : undefined };
}

export const traceIdOf = ({ traceparent }: TraceContext) => traceparent?.split('-')[1] ?? null;
