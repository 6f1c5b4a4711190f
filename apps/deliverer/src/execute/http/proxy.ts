import { once } from 'node:events';
import http from 'node:http';
import { isIPv6, type Socket } from 'node:net';
import type { Exchange, Failure, Response } from '@sendwell/core/delivery/exchange';
import type { ProxySettings } from '@sendwell/core/proxy-settings';
import { describeFailure, FailureError, type SystemError } from './failures.ts';

const UNAUTHORIZED = 401;
const AUTHENTICATION_REQUIRED = 407;

export const proxyUnusable = (error: SystemError) =>
  new FailureError({
    type: 'local',
    message: `The proxy in SENDWELL_PROXY cannot be used: ${describeFailure(error, false).message}`,
  });

/**
 * The proxy's own answer. A 407 concerns our settings, and so does the 401 with which Tinyproxy meets a wrong password.
 * Any other refusal is its report on this one destination.
 */
function refusal(status: number, type: 'unreachable' | 'broken'): Failure {
  if (status === AUTHENTICATION_REQUIRED || status === UNAUTHORIZED) {
    return { type: 'local', message: `The proxy wants other credentials than SENDWELL_PROXY gives (HTTP ${status})` };
  }
  const problem = status >= 500 ? 'could not reach' : 'does not allow';
  return { type, message: `The proxy ${problem} the destination (HTTP ${status})` };
}

/** Asks the proxy at the other end of `socket` to join it to the host. The socket is closed if that fails. */
export async function openTunnel(
  socket: Socket,
  { authorization }: ProxySettings,
  { host, port }: { host: string; port: number },
  signal: AbortSignal,
): Promise<Socket> {
  const path = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { Host: path, ...(authorization && { 'Proxy-Authorization': authorization }) };
  const request = http.request({ method: 'CONNECT', path, headers, createConnection: () => socket });
  request.on('error', () => {}).end();
  try {
    const [{ statusCode }] = (await once(request, 'connect', { signal })) as [{ statusCode: number }];
    if (statusCode >= 300) throw new FailureError(refusal(statusCode, 'unreachable'));
    return socket;
  } catch (caught) {
    socket.destroy();
    const error = caught as SystemError;
    if (error instanceof FailureError) throw error;
    if (error.code?.startsWith('HPE_')) throw proxyUnusable(error);
    // Simple proxies hang up when they cannot reach the host. As a local fault, that would be repeated for ever.
    throw new FailureError({ type: 'unreachable', message: 'The proxy hung up before it reached the destination' });
  }
}

/** Plain HTTP is forwarded, not tunnelled, so a response may be the proxy's own. */
function isFromProxy({ status, headers }: Response): boolean {
  if (status < 400) return false;
  // Tinyproxy adds a Via to whatever it passes on.
  if (/^tinyproxy\b/.test(String(headers.server)) && !headers.via) return true;
  // Squid's header and that of RFC 9209 may also come from a gateway of the destination's, and then so may a 401.
  const isMarked = 'x-squid-error' in headers || /;\s*error=/.test(String(headers['proxy-status']));
  return status === AUTHENTICATION_REQUIRED || (isMarked && status !== UNAUTHORIZED);
}

export function judgeForwarded(response: Response, { authorization }: ProxySettings): Exchange {
  if (isFromProxy(response)) return { failure: refusal(response.status, 'broken') };
  return { response: { ...response, proxyAuthorization: authorization } };
}
