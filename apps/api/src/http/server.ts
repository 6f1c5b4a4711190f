import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { KB } from '@sendwell/core/fields';
import { SettingError } from '@sendwell/core/settings';
import { SECOND } from '@sendwell/core/time';
import type { Express } from 'express';

const CLOSE_MS = 10 * SECOND;

/**
 * Express gives each request and response a new prototype, which makes V8 drop its optimised code for all of Node's
 * HTTP. Objects that are born with those prototypes leave it nothing to change.
 */
export function createServer(app: Express): http.Server {
  class Request extends http.IncomingMessage {}
  class Response extends http.ServerResponse<Request> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return http.createServer(
    {
      IncomingMessage: Request,
      ServerResponse: Response as typeof http.ServerResponse,
      // Quick send carries a URL of 8 KB and 32 KB of forwarded headers.
      maxHeaderSize: 64 * KB,
      // Longer than the 60 s for which load balancers commonly keep an idle connection.
      keepAliveTimeout: 75 * SECOND,
      requestTimeout: 120 * SECOND,
    },
    app,
  );
}

/** Resolves to the server's URL. `setting` is named if the port cannot be had. */
export async function listen(server: http.Server, host: string, port: number, setting: string): Promise<string> {
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    if (code === 'EADDRINUSE')
      throw new SettingError(`${setting} ${port} is in use on ${host}: stop what uses it, or choose another`);
    throw new SettingError(`HOST and ${setting}: cannot listen on ${host}:${port} (${code})`);
  });
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Answers the calls in hand, and closes each connection as it falls idle. */
export async function closeServer(server: http.Server): Promise<void> {
  server.prependListener('request', (_req, res) => res.setHeader('Connection', 'close'));
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_MS);
  await once(server.close(), 'close');
  clearInterval(sweep);
  clearTimeout(deadline);
}
