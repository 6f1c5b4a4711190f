import type { Socket } from 'node:net';
import type { ConnectionProfile } from '@sendwell/core/delivery/exchange';
import type { DestinationGuard } from '@sendwell/core/guard';
import type { ProxySettings } from '@sendwell/core/proxy-settings';
import { FailureError, type Stage, type SystemError } from './failures.ts';
import { openTunnel, proxyUnusable } from './proxy.ts';
import { raceAddresses } from './race.ts';
import { Resolver } from './resolver.ts';
import { openTcp } from './sockets.ts';

export interface Target {
  protocol: 'http:' | 'https:';
  host: string;
  port: number;
  profile: ConnectionProfile | undefined;
}

/** A request's view of the connection that is being opened for it. */
export interface Dial {
  stage: Stage;
  /** Gives up on the connection. It is only set while one is being opened. */
  cancel?: () => void;
}

/** Opens TCP connections that lead to destinations, directly or through the proxy. */
export class Connector {
  readonly #resolver = new Resolver();
  readonly #guard: DestinationGuard;
  readonly #proxy: ProxySettings | undefined;

  constructor(guard: DestinationGuard, proxy: ProxySettings | undefined) {
    this.#guard = guard;
    this.#proxy = proxy;
  }

  async connect(target: Target, dial: Dial, signal: AbortSignal): Promise<Socket> {
    const proxy = this.#proxy;
    const { protocol, host, port } = target;
    const guard = target.profile?.guard ?? this.#guard;
    if (!proxy) {
      const addresses = await this.#allowedAddresses(target, guard, dial);
      dial.stage = 'connect';
      return raceAddresses(addresses, (address, race) => openTcp(address, port, race), signal);
    }
    // The guard allows plain HTTP only to listed names and addresses, so there is nothing left to judge.
    if (protocol === 'http:') return this.#connectToProxy(proxy, dial, signal);
    // The proxy is given the address that passed the guard. Given the name, it could resolve it to another.
    const hosts = guard.listsName(host) ? [host] : await this.#allowedAddresses(target, guard, dial);
    const tunnelTo = async (each: string, race: AbortSignal) => {
      const socket = await this.#connectToProxy(proxy, dial, race);
      dial.stage = 'tunnel';
      return openTunnel(socket, proxy, { host: each, port }, race);
    };
    return raceAddresses(hosts, tunnelTo, signal);
  }

  /** Connections go to these and to nothing else, so a name cannot pass the guard and then move. */
  async #allowedAddresses({ protocol, host }: Target, guard: DestinationGuard, dial: Dial): Promise<string[]> {
    dial.stage = 'dns';
    const addresses = await this.#resolver.resolve(host);
    const problems = addresses.map((address) => guard.checkAddress(protocol, host, address));
    const allowed = addresses.filter((_, index) => !problems[index]);
    if (allowed.length === 0) throw new FailureError({ type: 'refused', message: problems[0]! });
    return allowed;
  }

  async #connectToProxy({ host, port }: ProxySettings, dial: Dial, signal: AbortSignal): Promise<Socket> {
    // Once a try for another address has reached the proxy, a timeout is no longer the proxy's fault.
    if (dial.stage !== 'tunnel') dial.stage = 'proxy';
    try {
      const addresses = await this.#resolver.resolve(host);
      return await raceAddresses(addresses, (address, race) => openTcp(address, port, race), signal);
    } catch (error) {
      throw proxyUnusable(error as SystemError);
    }
  }
}
