import { once } from 'node:events';
import { rm, stat } from 'node:fs/promises';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { KB } from '@sendwell/core/bytes';
import { SettingError } from '@sendwell/core/settings';
import { SECOND } from '@sendwell/core/time';
import type { Express } from 'express';

const CLOSE_MS = 10 * SECOND;
const BACKLOG = 4096;

const closing = new WeakSet<http.Server>();

/**
 * Express gives each request and response a new prototype, which makes V8 drop its optimised code for all of Node's
 * HTTP. Objects that are born with those prototypes leave it nothing to change.
 */
export function createServer(app: Express): http.Server {
  class Request extends http.IncomingMessage {}
  class Response extends http.ServerResponse<Request> {
    override writeHead(...args: [status: number, ...rest: unknown[]]): this {
      // A closing server ends each connection after its response, and says so, so that no caller sends it another call.
      if (closing.has(server)) this.shouldKeepAlive = false;
      return super.writeHead(...(args as [number]));
    }
  }
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  const server = http.createServer(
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
  return server;
}

/** Resolves to the server's URL. `setting` is named if the port cannot be had. */
export async function listen(server: http.Server, host: string, port: number, setting: string): Promise<string> {
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    if (code === 'EADDRINUSE')
      throw new SettingError(`${setting} ${port} is in use on ${host}: stop what uses it, or choose another`);
    throw new SettingError(`HOST and ${setting}: cannot listen on ${host}:${port} (${code})`);
  });
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Whether `path` is a socket that a killed process left behind. */
async function isAbandoned(path: string): Promise<boolean> {
  if (!(await stat(path).catch(() => undefined))?.isSocket()) return false;
  const probe = net.connect(path);
  const failure = await once(probe, 'connect').catch(({ code }: NodeJS.ErrnoException) => code);
  probe.destroy();
  return failure === 'ECONNREFUSED';
}

/** Like a loopback port, the socket is open to every local user who can reach its folder. */
export async function listenOnSocket(server: http.Server, path: string): Promise<string> {
  if (await isAbandoned(path)) await rm(path);
  await once(server.listen({ path, backlog: BACKLOG, writableAll: true }), 'listening').catch(
    ({ code }: NodeJS.ErrnoException) => {
      const advice = code === 'EADDRINUSE' ? 'It is in use' : 'Its folder must exist and be writable';
      throw new SettingError(`SENDWELL_SOCKET: cannot listen on ${path} (${code}). ${advice}`);
    },
  );
  return `unix:${path}`;
}

/**
 * Closing a listener resets the connections that wait in its backlog, and Node accepts only one of them in each turn.
 * A socket's file is removed first, so that no more can join them. A port has no such step.
 */
async function acceptBacklog(server: http.Server): Promise<void> {
  const address = server.address();
  if (typeof address === 'string') await rm(address, { force: true });
  const deadline = performance.now() + (typeof address === 'string' ? CLOSE_MS : SECOND);
  let quietTurns = 0;
  server.on('connection', () => (quietTurns = 0));
  while (quietTurns++ < 2 && performance.now() < deadline) await nextTurn();
}

/**
 * Stops listening, and answers the calls in hand. Idle connections stay open for `lingerMs`, because a proxy that has
 * just sent a POST on one could not know whether it is safe to send it again.
 */
export async function closeServer(server: http.Server, lingerMs: number): Promise<void> {
  closing.add(server);
  await acceptBacklog(server);
  const idleCloseAt = performance.now() + lingerMs;
  const sweep = setInterval(() => performance.now() >= idleCloseAt && server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_MS);
  // The HTTP server's own close() drops idle connections at once. It is called last, to stop the server's timers.
  await once(net.Server.prototype.close.call(server), 'close');
  server.close();
  clearInterval(sweep);
  clearTimeout(deadline);
}
