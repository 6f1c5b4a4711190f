import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { LOOPBACK } from '@sendwell/cli/local/free-port';
import { generate } from 'selfsigned';
import type { Rig } from '../rig.ts';
import { demand, detailOf, type Fault, within } from './fault.ts';

const MAX_ERROR_LENGTH = 500;

const onRequest = (act: (socket: net.Socket) => unknown) => () =>
  net.createServer((socket) => socket.once('data', () => act(socket)));

const HOSTILE: Record<string, () => net.Server | Promise<net.Server>> = {
  hang: onRequest(() => {}),
  trickle: onRequest((socket) => {
    socket.write('HTTP/1.1 200 OK\r\nX-Slow: ');
    const drip = setInterval(() => socket.write('a'), 50);
    socket.on('close', () => clearInterval(drip));
  }),
  reset: onRequest((socket) => socket.resetAndDestroy()),
  garbage: onRequest((socket) => socket.write(Buffer.alloc(100_000, '\0\xff', 'latin1'))),
  async 'bad certificate'() {
    const { private: key, cert } = await generate([{ name: 'commonName', value: LOOPBACK }], { keyType: 'ec' });
    return tls.createServer({ key, cert });
  },
};

async function checkFailure(rig: Rig, name: string, server: net.Server): Promise<void> {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) =>
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket))),
  );
  await once(server.listen(0, LOOPBACK), 'listening');
  try {
    const url = `${server instanceof tls.Server ? 'https' : 'http'}://${LOOPBACK}:${(server.address() as net.AddressInfo).port}`;
    const { id } = await rig.apis[0]!.client.call<{ id: string }>('POST', '/v1/requests', {
      url,
      max_attempts: 1,
      timeout_seconds: 1,
    });
    await within(
      10_000,
      `${name} ends in a recorded failure`,
      async () => (await detailOf(rig, id)).status === 'failed',
    );
    const error = (await detailOf(rig, id)).attempts[0]?.error_message ?? '';
    demand(
      /^[ -~]+$/.test(error) && error.length <= MAX_ERROR_LENGTH,
      `The record of ${name} is not readable: ${error}`,
    );
    await within(2000, `the socket of ${name} is closed`, () => sockets.size === 0);
  } finally {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
}

export const hostileReceivers: Fault = {
  seconds: 2,
  async run(rig) {
    await Promise.all(Object.entries(HOSTILE).map(async ([name, create]) => checkFailure(rig, name, await create())));
    return `${Object.keys(HOSTILE).join(', ')}: each recorded, no socket left open`;
  },
};
