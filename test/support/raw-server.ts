import { once } from 'node:events';
import net from 'node:net';

/**
 * A loopback server that writes whatever bytes it likes. `respond(socket, head)` is called for the head of each
 * request, as Latin-1 text, and may return text to send. Requests to it must have no body.
 */
export async function startRawServer(respond) {
  const heads = [];
  const sockets = [];
  const server = net.createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on('error', () => {}));
    let head = '';
    socket.on('data', (chunk) => {
      head += chunk.toString('latin1');
      if (!head.endsWith('\r\n\r\n')) return;
      heads.push(head);
      const reply = respond(socket, head);
      head = '';
      if (typeof reply === 'string') socket.write(reply, 'latin1');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    port: server.address().port,
    heads,
    sockets,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
