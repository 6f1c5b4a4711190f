import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { now, waitUntil } from './time.ts';

/** One listener can serve all of 127.0.0.0/8 only by binding every address. Callers from elsewhere are hung up on. */
export const EVERY_LOOPBACK_ADDRESS = '0.0.0.0';

export interface SinkOptions {
  /** Any address in 127.0.0.0/8, or `EVERY_LOOPBACK_ADDRESS`. */
  host?: string;
  port?: number;
  tls?: { key: Buffer; cert: Buffer };
  /** Called once the body has been read and dropped. By default it answers 200. */
  respond?: (req: http.IncomingMessage, res: http.ServerResponse) => void;
}

export type Sink = Awaited<ReturnType<typeof startSink>>;

/** A loopback receiver that notes when each path first arrived. */
export async function startSink({
  host = '127.0.0.1',
  port = 0,
  tls,
  respond = (_req, res) => res.end('ok'),
}: SinkOptions = {}) {
  const arrivals = new Map<string, number>();
  let answered = 0;
  const handle: http.RequestListener = (req, res) => {
    req.resume().on('end', () => {
      if (!arrivals.has(req.url!)) arrivals.set(req.url!, now());
      answered++;
      respond(req, res);
    });
  };
  const options = { keepAliveTimeout: 60_000, ...tls };
  const server = tls ? https.createServer(options, handle) : http.createServer(options, handle);
  server.on('connection', (socket: Socket) => socket.remoteAddress?.startsWith('127.') || socket.destroy());
  await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  return {
    url: `http${tls ? 's' : ''}://${host === EVERY_LOOPBACK_ADDRESS ? '127.0.0.1' : host}:${(server.address() as AddressInfo).port}`,
    arrivals,
    get answered() {
      return answered;
    },
    /** Resolves to the time of the last arrival, once this many different paths have come. */
    async received(count: number, seconds = 180): Promise<number> {
      await waitUntil(
        () => arrivals.size >= count,
        seconds,
        () => `${arrivals.size} of ${count} arrived`,
      );
      return [...arrivals.values()].at(-1)!;
    },
    close: () => server.close().closeAllConnections(),
  };
}
