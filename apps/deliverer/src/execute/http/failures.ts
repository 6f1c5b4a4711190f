import type { RequestError } from 'got';
import type { Failure } from './exchange.ts';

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
};

/** Errors are told apart by their code and by whether a connection was made, never by their text. */
export function describeFailure(
  { code, message }: Pick<RequestError, 'code' | 'message'>,
  connected: boolean,
): Failure {
  if (code === 'ADDRESS_REFUSED') return { type: 'refused', message };
  const other = connected ? 'The exchange failed' : 'Could not connect';
  const explanation = code.startsWith('HPE_') ? 'The response was not valid HTTP' : EXPLANATIONS[code];
  const text = explanation ?? `${other}: ${message.replace(/[^ -~]+/g, ' ').slice(0, MAX_MESSAGE_LENGTH)}`;
  return { type: connected ? 'broken' : 'unreachable', message: `${text} (${code})` };
}

export const timeoutFailure = (timeoutMs: number, connected: boolean): Failure =>
  connected
    ? { type: 'timeout', message: `Timed out after ${timeoutMs / 1000} s, waiting for a response` }
    : { type: 'unreachable', message: `Timed out after ${timeoutMs / 1000} s, trying to connect` };
