import { once } from 'node:events';
import net from 'node:net';

/** TCP keep-alive probes start after this much silence, well before a NAT or a firewall forgets the connection. */
export const KEEP_ALIVE_MS = 30_000;

/** Waits for the event that makes a socket usable, and closes the socket if that fails or is aborted. */
export async function whenReady(socket: net.Socket, event: string, signal: AbortSignal): Promise<net.Socket> {
  // An error may come while no request is listening. The socket closes then, which its next user sees.
  socket.on('error', () => {});
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export function openTcp(address: string, port: number, signal: AbortSignal): Promise<net.Socket> {
  const options = { host: address, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
  return whenReady(net.connect(options), 'connect', signal);
}
