import { isIPv6, type Socket } from 'node:net';
import { describeFailure, type SystemError } from './failures.ts';

/** RFC 8305's delay before the next address is tried as well. */
const STAGGER_MS = 250;
/** The most addresses of one name that are tried, since each may hold a file descriptor until the timeout. */
const MAX_ADDRESSES = 8;

/** Opens a connection to one address. When `signal` aborts before that is done, it closes what it has and rejects. */
export type Open = (address: string, signal: AbortSignal) => Promise<Socket>;

/** IPv4 and IPv6 addresses in turn, so that a family that does not work costs one delay. */
function alternate(addresses: string[]): string[] {
  const [v4, v6] = [addresses.filter((each) => !isIPv6(each)), addresses.filter((each) => isIPv6(each))];
  return addresses.flatMap((_, index) => [v4[index] ?? [], v6[index] ?? []].flat());
}

/**
 * Gives the first connection that opens to any of the addresses. Node's `autoSelectFamily` closes each try when it
 * starts the next, so it never reaches a working address that takes longer than the delay. Here all tries stay open.
 */
export function raceAddresses(addresses: string[], open: Open, signal: AbortSignal): Promise<Socket> {
  signal.throwIfAborted();
  if (addresses.length === 1) return open(addresses[0]!, signal);
  const order = alternate(addresses).slice(0, MAX_ADDRESSES);
  const race = new AbortController();
  const errors: SystemError[] = [];
  let [started, failed] = [0, 0];
  let timer: NodeJS.Timeout | undefined;

  return new Promise<Socket>((resolve, reject) => {
    function tryNext(): void {
      clearTimeout(timer);
      if (race.signal.aborted || started === order.length) return;
      const index = started++;
      if (started < order.length) timer = setTimeout(tryNext, STAGGER_MS);
      open(order[index]!, race.signal).then(
        (socket) => {
          if (race.signal.aborted) return void socket.destroy();
          race.abort();
          resolve(socket);
        },
        (error: SystemError) => {
          errors[index] = error;
          if (++failed < order.length) return tryNext();
          // An address that could not be tried for a local reason might have worked.
          reject(errors.find((each) => describeFailure(each, false).type === 'local') ?? errors[0]!);
        },
      );
    }

    signal.addEventListener('abort', () => {
      race.abort();
      reject(signal.reason as Error);
    });
    tryNext();
  }).finally(() => clearTimeout(timer));
}
