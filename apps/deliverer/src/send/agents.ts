import http from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import type { Resolver } from './resolver.ts';

/** Under the 5 s after which Node's and Apache's servers close an idle connection. */
const IDLE_MS = 4000;

/** The connections to destinations, all made through the guarded resolver. */
export class Agents {
  readonly pooled: { http: http.Agent; https: https.Agent };
  /** For the one repeat of a request that met a connection as it was being closed. */
  readonly fresh: { http: http.Agent; https: https.Agent };
  readonly #connected = new WeakSet<Duplex>();

  constructor(resolver: Resolver, slots: number) {
    const pair = (options: http.AgentOptions) => ({
      http: this.#watch(new http.Agent({ ...options, lookup: resolver.lookupFor('http:') }), 'connect'),
      https: this.#watch(new https.Agent({ ...options, lookup: resolver.lookupFor('https:') }), 'secureConnect'),
    });
    this.pooled = pair({ keepAlive: true, timeout: IDLE_MS, maxFreeSockets: slots });
    this.fresh = pair({});
  }

  /** Until then, nothing of a request has left this host. */
  hasConnected(socket: Duplex | undefined): boolean {
    return socket !== undefined && this.#connected.has(socket);
  }

  close(): void {
    for (const agent of [this.pooled, this.fresh].flatMap((pair) => [pair.http, pair.https])) agent.destroy();
  }

  #watch<Agent extends http.Agent>(agent: Agent, event: string): Agent {
    const connect = agent.createConnection.bind(agent);
    agent.createConnection = (options, callback) => {
      const socket = connect(options, callback);
      return socket?.once(event, () => this.#connected.add(socket));
    };
    return agent;
  }
}
