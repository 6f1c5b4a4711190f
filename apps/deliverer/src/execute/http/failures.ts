import { isIPv6 } from 'node:net';
import type { Failure } from '@sendwell/core/delivery/exchange';

const MAX_MESSAGE_LENGTH = 300;

const EXPLANATIONS: Record<string, string> = {
  ENOTFOUND: 'The host name does not resolve',
  EAI_AGAIN: 'The DNS look-up failed',
  ECONNREFUSED: 'The connection was refused',
  EHOSTUNREACH: 'The host is unreachable',
  ENETUNREACH: 'The network is unreachable',
  ETIMEDOUT: 'The connection timed out',
  ECONNRESET: 'The connection was closed before a response',
  EPIPE: 'The connection was closed while the request was being sent',
  EPROTO: 'The TLS handshake failed',
  HPE_HEADER_OVERFLOW: 'The response had more than 64 KB of headers',
};

/** What this host has run out of, by the code that opening a connection fails with. */
const SHORTAGES: Record<string, string> = {
  EMFILE: 'file descriptors',
  ENFILE: 'file descriptors',
  ENOMEM: 'memory',
  ENOBUFS: 'buffer space',
  EADDRINUSE: 'local ports',
  EADDRNOTAVAIL: 'local ports',
};

export const ABORTED: Failure = { type: 'aborted', message: 'The deliverer is shutting down' };

export interface SystemError extends Error {
  code?: string;
  address?: string;
  /** OpenSSL's own words, without its numbers and source files. */
  reason?: string;
}

export const isReset = ({ code }: SystemError) => code === 'ECONNRESET' || code === 'EPIPE';

/** An error whose meaning is already known where it is thrown. */
export class FailureError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

function shortageOf({ code = '', address = '' }: SystemError): string | undefined {
  // A host without IPv6 gives this code for every IPv6 address, and waiting would not help.
  return code === 'EADDRNOTAVAIL' && isIPv6(address) ? undefined : SHORTAGES[code];
}

/** Errors are told apart by their code and by whether a connection was made, never by their text. */
export function describeFailure(error: SystemError, connected: boolean): Failure {
  if (error instanceof FailureError) return error.failure;
  const { code = 'UNKNOWN' } = error;
  const message = code.startsWith('ERR_SSL_') ? (error.reason ?? error.message) : error.message;
  const shortage = connected ? undefined : shortageOf(error);
  if (shortage) return { type: 'local', message: `The deliverer has run out of ${shortage} (${code})` };
  const other = connected ? 'The exchange failed' : 'Could not connect';
  const explanation = EXPLANATIONS[code] ?? (code.startsWith('HPE_') ? 'The response was not valid HTTP' : undefined);
  const text = explanation ?? `${other}: ${message.replace(/[^ -~]+/g, ' ').slice(0, MAX_MESSAGE_LENGTH)}`;
  return { type: connected ? 'broken' : 'unreachable', message: `${text} (${code})` };
}

/** What an exchange is waiting for, and what a timeout means at that point. */
const STAGES = {
  dns: ['unreachable', 'waiting for DNS'],
  proxy: ['local', 'trying to connect to the proxy'],
  tunnel: ['unreachable', 'waiting for the proxy to connect'],
  connect: ['unreachable', 'trying to connect'],
  response: ['timeout', 'waiting for a response'],
} as const;

export type Stage = keyof typeof STAGES;

export function timeoutFailure(timeoutMs: number, stage: Stage): Failure {
  const [type, activity] = STAGES[stage];
  return { type, message: `Timed out after ${timeoutMs / 1000} s, ${activity}` };
}
