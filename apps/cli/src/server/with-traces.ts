import type { Settings } from '@sendwell/core/settings';
import type { Tracer } from '@sendwell/core/tracing';
import type { Log } from '@sendwell/runtime/log';
import type { Service } from './until-signal.ts';

/** Starts a service, with a tracer if an OTLP endpoint is set. Otherwise nothing of OpenTelemetry is loaded. */
export async function withTraces(
  { traceProtocol }: Settings,
  log: Log,
  start: (tracer?: Tracer) => Promise<Service>,
): Promise<Service> {
  if (!traceProtocol) return start();
  // A platform may set these variables for every process, so they must not stop a start.
  if (traceProtocol !== 'http/protobuf' && traceProtocol !== 'http/json') {
    log.error({}, 'No spans are exported, because OTEL_EXPORTER_OTLP_PROTOCOL is neither http/protobuf nor http/json');
    return start();
  }
  const traces = await (await import('./otel.ts')).startTraces(traceProtocol, log);
  const service = await start(traces.tracer);
  return { close: () => service.close().finally(traces.close) };
}
