import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { until } from './until.ts';

/**
 * A loopback server that records what arrives. `respond(arrival, res)` may be async. It returns a status,
 * or `{status, headers, body}`, or nothing once it has taken care of `res` itself.
 */
export async function startReceiver(respond = () => 200, { port = 0, host = '127.0.0.1', ...options } = {}) {
  const arrivals = [];
  const server = http.createServer(options, async (req, res) => {
    const body = await buffer(req).catch(() => undefined);
    if (!body) return;
    const { method, url, headers } = req;
    const arrival = { method, url, headers, body, text: body.toString(), at: Date.now(), index: arrivals.length };
    arrivals.push(arrival);
    const reply = await receiver.respond(arrival, res);
    if (typeof reply === 'number') res.writeHead(reply).end();
    else if (reply?.status) res.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen({ port, host, backlog: 4096 }), 'listening');
  const receiver = {
    url: `http://${host}:${server.address().port}`,
    port: server.address().port,
    server,
    arrivals,
    respond,
    /** Resolves to all arrivals once there are at least this many. */
    received: (count = 1, options) => until(() => arrivals.length >= count && arrivals, options),
    async close() {
      server.close().closeAllConnections();
    },
  };
  return receiver;
}

/** A promise with its `open`, to keep a receiver from answering until the test says so. */
export function latch() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
