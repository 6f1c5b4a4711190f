import { setTimeout as sleep } from 'node:timers/promises';
import {
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { describeError } from '@sendwell/core/errors';
import { MINUTE, SECOND } from '@sendwell/core/time';
import type { Tracer } from '@sendwell/core/tracing';
import { type Log, throttledLog } from '@sendwell/runtime/log';
import { readVersion } from '@sendwell/runtime/version';

const KINDS = { accept: SpanKind.SERVER, attempt: SpanKind.CLIENT };
/** A collector that is down must not hold up a stop. */
const LAST_EXPORT_MS = 3 * SECOND;

/** Exports spans over OTLP. OpenTelemetry's own packages read the `OTEL_*` variables. */
export async function startTraces(protocol: 'http/protobuf' | 'http/json', log: Log) {
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const complain = throttledLog(log, MINUTE);
  const onError = (error: unknown) => complain('warn', { error: describeError(error) }, 'Spans could not be exported');
  setGlobalErrorHandler(onError);

  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'sendwell', 'service.version': readVersion() }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  const spans = provider.getTracer('sendwell');
  const propagator = new W3CTraceContextPropagator();

  const tracer: Tracer = {
    start(name, parent, attributes) {
      const within = propagator.extract(ROOT_CONTEXT, parent, defaultTextMapGetter);
      const span = spans.startSpan(`sendwell ${name}`, { kind: KINDS[name], attributes }, within);
      const context = {};
      propagator.inject(trace.setSpan(ROOT_CONTEXT, span), context, defaultTextMapSetter);
      return {
        context,
        end(last = {}) {
          if (last['error.type']) span.setStatus({ code: SpanStatusCode.ERROR });
          span.setAttributes(last).end();
        },
      };
    },
  };
  const close = () =>
    Promise.race([provider.shutdown().catch(onError), sleep(LAST_EXPORT_MS, undefined, { ref: false })]);
  return { tracer, close };
}
