import type { TLSSocket } from 'node:tls';
import type { ConnectionProfile, Failure } from '@sendwell/core/delivery/exchange';
import { isReset, type SystemError } from './failures.ts';
import { whenReady } from './sockets.ts';

/** A server's verdict on the client certificate is awaited for this time plus that of the handshake, up to the maximum. */
const VERDICT_MS = 100;
const MAX_VERDICT_MS = 1000;

const REFUSED = 'The server refused the client certificate';
/** The alerts that concern a client certificate, by their numbers in RFC 8446, section 6. */
const CERTIFICATE_ALERTS: Record<string, string> = {
  42: REFUSED,
  43: 'The server does not support this kind of client certificate',
  44: 'The server says that the client certificate has been revoked',
  45: 'The server says that the client certificate, or one in its chain, has expired',
  46: REFUSED,
  48: 'The server does not trust the issuer of the client certificate, or lacks an intermediate certificate',
  49: REFUSED,
  116: REFUSED,
};
/** These have other causes too, such as having no cipher in common. */
const VAGUE_ALERTS = ['40', '51'];

/**
 * Under TLS 1.3 the client's handshake ends before the server has looked at its certificate. A server that refuses it
 * then sends an alert or just hangs up, and most that accept it send a session ticket. Waiting for one of these tells a
 * refusal from a failure of the request, which the server might have acted on.
 */
function verdict(socket: TLSSocket, waitMs: number): Promise<void> {
  return new Promise((resolve, reject) => {
    const settle = (error?: Error) => {
      clearTimeout(timer);
      socket.off('session', accept).off('error', settle).off('close', hangUp);
      if (error) reject(error);
      else resolve();
    };
    // A ticket is announced from inside OpenSSL's read, and what is written at that point is never sent.
    const accept = () => setImmediate(settle);
    const hangUp = () => settle(Object.assign(new Error('The server hung up'), { code: 'ECONNRESET' }));
    const timer = setTimeout(accept, waitMs);
    socket.on('session', accept).on('error', settle).on('close', hangUp);
  });
}

/** Waits until both sides have accepted the connection, and closes the socket if that fails or is aborted. */
export async function shakeHands(socket: TLSSocket, signal: AbortSignal): Promise<TLSSocket> {
  const started = performance.now();
  await whenReady(socket, 'secureConnect', signal);
  // A client learns the server's signature algorithms only from a request for a certificate.
  if (socket.getProtocol() === 'TLSv1.3' && socket.getSharedSigalgs().length > 0) {
    signal.addEventListener('abort', () => socket.destroy());
    await verdict(socket, Math.min(VERDICT_MS + performance.now() - started, MAX_VERDICT_MS));
  }
  return socket;
}

function validityProblem({ from, to }: { from: Date; to: Date }): string | undefined {
  const day = (date: Date) => date.toISOString().slice(0, 10);
  if (to.getTime() < Date.now()) return `The client certificate expired on ${day(to)}`;
  return from.getTime() > Date.now() ? `The client certificate is not valid until ${day(from)}` : undefined;
}

/** The failure, if the error is a server's refusal of the handshake. Only an alert can say so once the request has left. */
export function refusedHandshake(
  error: SystemError,
  profile: ConnectionProfile | undefined,
  isSent: boolean,
): Failure | undefined {
  // The code is no guide: it is EPROTO for any alert that meets a write, and differs between versions of OpenSSL.
  const alert = /SSL alert number (\d+)/.exec(error.message)?.[1] ?? '';
  const stated = CERTIFICATE_ALERTS[alert];
  if (!stated && !VAGUE_ALERTS.includes(alert) && (isSent || !isReset(error))) return undefined;

  const certificate = profile?.clientCertificate;
  const guess = certificate ? 'not accept the client certificate' : 'want a client certificate, and none is set';
  const vague = `The server ${alert ? 'refused' : 'hung up during'} the TLS handshake. It may ${guess}`;
  const reason = certificate
    ? (validityProblem(certificate) ?? stated)
    : stated && 'The server requires a client certificate, and none is set';
  return { type: 'unreachable', message: `${reason ?? vague} (${alert ? `TLS alert ${alert}` : error.code})` };
}
