import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Resolves if the loopback port can be listened on now, and otherwise rejects with the system's reason. */
export async function probePort(port: number): Promise<void> {
  const server = createServer((socket) => socket.destroy()).listen(port, LOOPBACK);
  await once(server, 'listening');
  await once(server.close(), 'close');
}

export const isAddressInUse = (error: unknown) => (error as NodeJS.ErrnoException).code === 'EADDRINUSE';

/** Picks below the range of outgoing connections, so that none takes the port while its server restarts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    try {
      await probePort(port);
      return port;
    } catch (error) {
      if (!isAddressInUse(error)) throw error;
    }
  }
}
