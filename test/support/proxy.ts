import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { pipeline } from 'node:stream';

/** A loopback HTTP proxy. Whatever host it is asked for, it connects to that port of 127.0.0.1. */
export async function startProxy(credentials) {
  const proxy = { credentials, asked: [], sockets: [], forbidden: new Set() };
  const portOf = (target) => Number(/:(\d+)(\/|$)/.exec(target)[1]);
  function refusalOf({ method, url, headers }) {
    proxy.asked.push(`${method} ${url}`);
    if (headers['proxy-authorization'] !== `Basic ${Buffer.from(proxy.credentials).toString('base64')}`) return 407;
    return proxy.forbidden.has(portOf(url)) ? 403 : undefined;
  }

  const server = http.createServer((req, res) => {
    const refuse = (status) => res.writeHead(status, { 'Proxy-Status': 'test; error=destination_unavailable' }).end();
    const refusal = refusalOf(req);
    if (refusal) return refuse(refusal);
    const { 'proxy-authorization': _, ...headers } = req.headers;
    const path = req.url.replace(/^http:\/\/[^/]+/, '');
    const options = { host: '127.0.0.1', port: portOf(req.url), method: req.method, path, headers, agent: false };
    const onward = http.request(options, (response) => response.pipe(res.writeHead(response.statusCode)));
    req.pipe(onward.on('error', () => refuse(502)));
  });
  server.on('connection', (socket) => proxy.sockets.push(socket.on('error', () => {})));
  server.on('connect', (req, socket) => {
    const refusal = refusalOf(req);
    if (refusal) return socket.end(`HTTP/1.1 ${refusal} No\r\n\r\n`);
    const onward = net.connect(portOf(req.url), '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
      pipeline(socket, onward, socket, () => {});
    });
    onward.on('error', () => socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n'));
  });

  proxy.start = async () => {
    await once(server.listen(proxy.port ?? 0, '127.0.0.1'), 'listening');
    proxy.port = server.address().port;
  };
  proxy.stop = () => {
    server.close();
    for (const socket of proxy.sockets) socket.destroy();
  };
  await proxy.start();
  return proxy;
}
