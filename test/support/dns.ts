import dgram from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import packet from 'dns-packet';

const RESPONSE_CODES = { failing: 2, unknown: 3, refused: 5 };

/**
 * Loopback DNS servers that this test file's deliverers ask in place of the system's. `names` gives each name's
 * addresses, or `'failing'` or `'refused'`, or a function of the record type and the server's number that gives one of
 * these. For `'silent'` no answer is sent, and `'timeout'` is the same without the wait.
 */
export function useDns(names = {}, serverCount = 1) {
  const asked = [];
  const servers = Array.from({ length: serverCount }, (_, index) =>
    dgram.createSocket('udp4', async (message, { port, address }) => {
      const { id, questions } = packet.decode(message);
      const [{ name, type }] = questions;
      asked.push(name);
      const known = (typeof names[name] === 'function' ? await names[name](type, index) : names[name]) ?? 'unknown';
      if (known === 'silent') return;
      const answers = (Array.isArray(known) ? known : [])
        .filter((ip) => isIPv6(ip) === (type === 'AAAA'))
        .map((data) => ({ name, type, data }));
      const flags = packet.RECURSION_AVAILABLE | (RESPONSE_CODES[known] ?? 0);
      servers[index].send(packet.encode({ type: 'response', id, flags, questions, answers }), port, address);
    }),
  );
  const channels = [];
  beforeAll(async () => {
    await Promise.all(servers.map((server) => once(server.bind(0, '127.0.0.1'), 'listening')));
    const { Resolver } = dns.promises;
    jest.spyOn(dns.promises, 'Resolver').mockImplementation((options) => {
      const channel = new Resolver(options);
      channel.setServers(servers.map((server) => `127.0.0.1:${server.address().port}`));
      for (const method of ['resolve4', 'resolve6']) {
        const ask = channel[method].bind(channel);
        channel[method] = (name) => (names[name] === 'timeout' ? Promise.reject({ code: dns.TIMEOUT }) : ask(name));
      }
      channels.push(channel);
      return channel;
    });
  });
  afterAll(() => {
    for (const channel of channels) channel.cancel();
    for (const server of servers) server.close();
    jest.restoreAllMocks();
  });
  return { names, asked };
}
