import dgram from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { jest } from '@jest/globals';
import packet from 'dns-packet';

const NO_SUCH_NAME = 3;

/**
 * A loopback DNS server that this test file's deliverers ask in place of the system's. `names` gives each name's
 * addresses, or a function of the record type that gives them. For `'silent'` no answer is sent.
 */
export function useDns(names = {}) {
  const asked = [];
  const server = dgram.createSocket('udp4', (message, { port, address }) => {
    const { id, questions } = packet.decode(message);
    const [{ name, type }] = questions;
    asked.push(name);
    const known = typeof names[name] === 'function' ? names[name](type) : names[name];
    if (known === 'silent') return;
    const answers = (known ?? [])
      .filter((ip) => isIPv6(ip) === (type === 'AAAA'))
      .map((data) => ({ name, type, data }));
    const flags = packet.RECURSION_AVAILABLE | (known ? 0 : NO_SUCH_NAME);
    server.send(packet.encode({ type: 'response', id, flags, questions, answers }), port, address);
  });
  const channels = [];
  beforeAll(async () => {
    await once(server.bind(0, '127.0.0.1'), 'listening');
    const { Resolver } = dns.promises;
    jest.spyOn(dns.promises, 'Resolver').mockImplementation((options) => {
      const channel = new Resolver(options);
      channel.setServers([`127.0.0.1:${server.address().port}`]);
      channels.push(channel);
      return channel;
    });
  });
  afterAll(() => {
    for (const channel of channels) channel.cancel();
    server.close();
    jest.restoreAllMocks();
  });
  return { names, asked };
}
