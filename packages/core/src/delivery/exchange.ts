import type { SecureContext } from 'node:tls';
import type { DestinationGuard } from '../guard.ts';
import type { Method, ResponseCut } from './model.ts';

/** How the connections for a request are made, where that differs from the default. */
export interface ConnectionProfile {
  /** Only requests whose profiles have the same name share connections and TLS sessions. */
  name: string;
  secureContext?: SecureContext;
  /** When the context's certificate is valid, if it has one. */
  clientCertificate?: { from: Date; to: Date };
  /** In place of the installation's guard. */
  guard?: DestinationGuard;
}

export interface Outgoing {
  /** An origin as a parsed URL spells it, and then a path and query that are sent exactly as they stand. */
  url: string;
  method: Method;
  /** Names are sent as spelled. Each character of a value is one byte. */
  headers: Record<string, string>;
  body: Buffer;
  timeoutMs: number;
  profile?: ConnectionProfile;
  /** How much of the response's body to keep, given its status. */
  keepBytes: (status: number) => number;
}

/** By their names in lower case. Only `set-cookie` is ever a list. */
export type ResponseHeaders = Record<string, string | string[] | undefined> &
  Partial<Record<'retry-after' | 'location' | 'content-encoding' | 'content-type', string>>;

export interface Response {
  status: number;
  headers: ResponseHeaders;
  /** The start of the body as it was sent, as far as it was wanted. */
  body: Buffer;
  /** The same with its `Content-Encoding` undone. Only a compressed response has it. */
  decompressed?: Buffer;
  /** Why the body was not read to its end. */
  cut?: ResponseCut;
  /** The proxy's credentials, if they were sent with the request and so might be echoed. */
  proxyAuthorization?: string;
}

export interface Failure {
  /**
   * - `refused`: the destination guard forbids the address.
   * - `unreachable`: no connection could be made, so nothing was sent.
   * - `timeout`, `broken`: no response came in time, or the connection failed. The request may have arrived.
   * - `local`: this host or its proxy is at fault. Nothing was sent, and nothing is known about the destination.
   * - `no-token`: no OAuth2 token could be had, so nothing was sent that the destination would accept.
   * - `aborted`: the deliverer is shutting down.
   */
  type: 'refused' | 'unreachable' | 'timeout' | 'broken' | 'local' | 'no-token' | 'aborted';
  message: string;
}

export type Exchange = { response: Response; failure?: undefined } | { response?: undefined; failure: Failure };

/** Whether it counts towards holding the destination. */
export const isOutage = ({ type }: Failure) => type === 'unreachable' || type === 'timeout' || type === 'no-token';

/** Makes one HTTP exchange, bounded in time and memory. It never rejects. */
export interface Sender {
  send(outgoing: Outgoing): Promise<Exchange>;
}
