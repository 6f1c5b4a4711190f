import type { Call, CallOptions, CreateOptions, Transport } from '../transport.ts';
import { BULK_TIMEOUT_MS } from './bulk.ts';

/** A path whose values stay inside their own segments. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  // No encoding keeps these from turning the call into one to another route.
  const bad = values.findIndex((value) => typeof value !== 'string' || /^\.{0,2}$/.test(value));
  if (bad !== -1) throw new TypeError(`${JSON.stringify(values[bad])} is not an id or a name`);
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** One family of routes. */
export abstract class Resource {
  protected readonly transport: Transport;

  constructor(transport: Transport) {
    this.transport = transport;
  }

  protected read<Data>(path: string, options: CallOptions | undefined): Promise<Data> {
    return this.transport.call({ method: 'GET', path, repeat: 'harmless' }, options);
  }

  protected post<Data>(path: string, repeat: Call['repeat'], json: unknown, options?: CreateOptions): Promise<Data> {
    return this.transport.call({ method: 'POST', path, repeat, json }, options);
  }

  protected put<Data>(path: string, json: unknown, options: CallOptions | undefined): Promise<Data> {
    return this.transport.call({ method: 'PUT', path, repeat: 'harmless', json }, options);
  }

  protected patch<Data>(path: string, json: unknown, options: CallOptions | undefined): Promise<Data> {
    return this.transport.call({ method: 'PATCH', path, repeat: 'harmless', json }, options);
  }

  /** For a call that works through many rows before it answers. */
  protected long<Data>(call: Omit<Call, 'timeoutMs'>, options: CreateOptions | undefined): Promise<Data> {
    return this.transport.call({ ...call, timeoutMs: BULK_TIMEOUT_MS }, options);
  }

  protected remove<Data>(path: string, options: CallOptions | undefined): Promise<Data> {
    return this.transport.call({ method: 'DELETE', path, repeat: 'never' }, options);
  }
}
