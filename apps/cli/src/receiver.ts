import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import getRawBody from 'raw-body';
import { LOOPBACK } from './local/free-port.ts';
import { printable } from './printable.ts';

export interface Arrival {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Receiver {
  url: string;
  close(): Promise<void>;
}

const BODY_LIMIT = '4mb';
const SHOWN_BYTES = 200;

export function describeArrival({ method, path, body }: Arrival): string {
  const rest = body.length > SHOWN_BYTES ? `... (${body.length} bytes)` : '';
  return printable(`${method} ${path} ${body.toString('utf8', 0, SHOWN_BYTES)}${rest}`).trimEnd();
}

/** Listens on loopback, and answers each request with the status that `onArrival` returns. */
export async function startReceiver(
  port: number,
  onArrival: (arrival: Arrival) => number | Promise<number>,
): Promise<Receiver> {
  const server = createServer((request, response) => {
    const { method = '', url: path = '', headers } = request;
    void getRawBody(request, { limit: BODY_LIMIT })
      .then((body) => onArrival({ method, path, headers, body }))
      .catch((error: { status?: number }) => error.status ?? 500)
      .then((status) => response.writeHead(status).end());
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
