import dgram from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import type { SystemError } from './failures.ts';

/** How long each server has to answer, in the first round and in the second. glibc gives it 5 s in both. */
const TIMEOUTS_MS = [2000, 5000];
/** Some servers never answer for IPv6, so that answer is awaited only this long after a usable IPv4 address. */
const WAIT_FOR_IPV6_MS = 200;

const NO_SUCH_NAME = new Set<string | undefined>([dns.NOTFOUND, dns.NODATA, dns.BADNAME]);

/** The addresses of a name, IPv4 first and none if it has none, or the code of the last server's failure. */
export type Answer = { addresses: string[]; failure?: undefined } | { addresses?: undefined; failure: string };

/** Connecting a UDP socket consults the routing table, and sends nothing. */
async function hasRouteTo(address: string): Promise<boolean> {
  const socket = dgram.createSocket('udp4');
  socket.connect(443, address);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.close());
}

async function ask(channel: dns.promises.Resolver, name: string): Promise<Answer> {
  let timer: NodeJS.Timeout | undefined;
  const limitWait = (addresses: string[]) => {
    const giveUp = () => void hasRouteTo(addresses[0]!).then((isUsable) => isUsable && channel.cancel());
    if (addresses.length > 0) timer = setTimeout(giveUp, WAIT_FOR_IPV6_MS);
    return addresses;
  };
  const answers = await Promise.allSettled([channel.resolve4(name).then(limitWait), channel.resolve6(name)]);
  clearTimeout(timer);
  const addresses = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  const errors = answers.flatMap((answer) => (answer.status === 'rejected' ? (answer.reason as SystemError) : []));
  const error = addresses.length === 0 && errors.find(({ code }) => !NO_SUCH_NAME.has(code));
  if (error && (error.code === dns.CANCELLED || error.code === dns.NOMEM)) throw error;
  return error ? { failure: error.code! } : { addresses };
}

/** Asks each name server in turn for exactly this name. Left to itself, c-ares would stop at one that refuses or fails. */
export async function askNameServers(name: string): Promise<Answer> {
  let answer!: Answer;
  for (const timeout of TIMEOUTS_MS) {
    for (let index = 0, count = 1; index < count; index++) {
      // c-ares reports a socket that it could not open as a refusal by the server. It opens it within this turn of
      // the event loop, so this throws the real cause.
      closeSync(openSync(devNull, 'r'));
      // A shared channel would adapt its timeouts to other names' answers, and could not be cancelled for one name.
      const channel = new dns.promises.Resolver({ timeout, tries: 1 });
      const servers = channel.getServers();
      count = servers.length;
      // An only server is left as it is, because a link-local one would lose its interface.
      if (count > 1) channel.setServers(servers.slice(index, index + 1));
      answer = await ask(channel, name);
      if (answer.addresses) return answer;
    }
  }
  return answer;
}
