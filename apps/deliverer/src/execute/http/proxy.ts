import { once } from 'node:events';
import http from 'node:http';
import { isIPv6, type Socket } from 'node:net';
import type { ProxySettings } from '@sendwell/core/proxy-settings';
import type { Exchange, Failure, Response } from './exchange.ts';
import { describeFailure, FailureError, type SystemError } from './failures.ts';

const AUTHENTICATION_REQUIRED = 407;

export const proxyUnusable = (error: SystemError) =>
  new FailureError({
    type: 'local',
    message: `The proxy in SENDWELL_PROXY cannot be used: ${describeFailure(error, false).message}`,
  });

/** A 407 concerns our own settings. Any other refusal is the proxy's report on this one destination. */
function refusal(status: number, type: 'unreachable' | 'broken'): Failure {
  if (status === AUTHENTICATION_REQUIRED) {
    return { type: 'local', message: 'The proxy wants other credentials than SENDWELL_PROXY gives (HTTP 407)' };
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

/**
 * Plain HTTP is forwarded, not tunnelled, so a response may be the proxy's own. That shows only in a 407, in the
 * header of RFC 9209, or in Squid's.
 */
export function judgeForwarded(response: Response, { authorization }: ProxySettings): Exchange {
  const { status, headers } = response;
  const isMarked = 'x-squid-error' in headers || /;\s*error=/.test(String(headers['proxy-status']));
  if (status === AUTHENTICATION_REQUIRED || (status >= 400 && isMarked)) return { failure: refusal(status, 'broken') };
  return { response: { ...response, proxyAuthorization: authorization } };
}
