import { once } from 'node:events';
import net from 'node:net';
import { LOOPBACK } from '@sendwell/cli/local/free-port';

/**
 * Stands before a local server, and can turn into a black hole. A connection that has met the hole stays silent for
 * good, as after a failover, and neither end is told.
 */
export async function startProxy(target: string) {
  let port = Number(new URL(target).port);
  const links = new Set<{ silence: () => void; end: () => void }>();
  let isHole = false;
  const cut = () => links.forEach((link) => link.end());

  const server = net.createServer({ noDelay: true }, (client) => {
    const upstream = isHole ? undefined : net.connect({ port, host: LOOPBACK, noDelay: true });
    let isSilent = isHole;
    const link = {
      silence() {
        isSilent = true;
        client.unpipe().resume();
        upstream?.unpipe().resume();
      },
      end() {
        links.delete(link);
        client.destroy();
        upstream?.destroy();
      },
    };
    links.add(link);
    client.on('error', () => {}).on('close', () => link.end());
    upstream?.on('error', () => {}).on('close', () => isSilent || client.end());
    if (upstream) client.pipe(upstream).pipe(client);
    else client.resume();
  });
  await once(server.listen(0, LOOPBACK), 'listening');

  return {
    /** The target's URL, by way of this proxy. */
    url: Object.assign(new URL(target), { port: (server.address() as net.AddressInfo).port }).href,
    blackHole(): void {
      isHole = true;
      for (const link of links) link.silence();
    },
    /** New connections get through again. */
    heal(): void {
      isHole = false;
    },
    /** Ends the connections that are open. */
    cut,
    /** New connections go to another local server. */
    pointAt(url: string): void {
      port = Number(new URL(url).port);
    },
    close(): void {
      server.close();
      cut();
    },
  };
}
