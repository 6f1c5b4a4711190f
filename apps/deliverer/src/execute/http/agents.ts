import http from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import type { Resolver } from './resolver.ts';

/** An idle connection is closed after one or two of these: under the 5 s that Node's and Apache's servers allow. */
const IDLE_CHECK_MS = 2000;

/**
 * Got hands Node some thirty options, nearly all undefined, and Node copies them three times over for each request.
 * Passing on only those in use saves a tenth of a delivery.
 */
export function nativeRequest(url: URL, { agent, method, headers }: http.RequestOptions): http.ClientRequest {
  const { hostname, port, pathname, search } = url;
  // As a flat list, headers are written out without first being copied into a map.
  const list = ['host', url.host];
  for (const [name, value] of Object.entries(headers as Record<string, string>)) list.push(name, value);
  const host = hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
  return (url.protocol === 'https:' ? https : http).request({
    agent,
    method,
    headers: list,
    host,
    port,
    path: pathname + search,
  });
}

/** The connections to destinations, all made through the guarded resolver. */
export class Agents {
  readonly pooled: { http: http.Agent; https: https.Agent };
  /** For the one repeat of a request that met a connection as it was being closed. */
  readonly fresh: { http: http.Agent; https: https.Agent };
  readonly #connected = new WeakSet<Duplex>();
  readonly #readAtLastCheck = new WeakMap<Duplex, number>();
  // The agent's own `timeout` would set a timer for each request.
  readonly #idleCheck = setInterval(() => this.#closeIdle(), IDLE_CHECK_MS).unref();

  constructor(resolver: Resolver, slots: number) {
    const pair = (options: http.AgentOptions) => ({
      http: this.#watch(new http.Agent({ ...options, lookup: resolver.lookupFor('http:') }), 'connect'),
      https: this.#watch(new https.Agent({ ...options, lookup: resolver.lookupFor('https:') }), 'secureConnect'),
    });
    this.pooled = pair({ keepAlive: true, maxFreeSockets: slots });
    this.fresh = pair({});
  }

  /** Until then, nothing of a request has left this host. */
  hasConnected(socket: Duplex | undefined): boolean {
    return socket !== undefined && this.#connected.has(socket);
  }

  close(): void {
    clearInterval(this.#idleCheck);
    for (const agent of [this.pooled, this.fresh].flatMap((pair) => [pair.http, pair.https])) agent.destroy();
  }

  #closeIdle(): void {
    const pools = [this.pooled.http, this.pooled.https].flatMap((agent) => Object.values(agent.freeSockets));
    for (const socket of pools.flatMap((sockets) => sockets ?? [])) {
      if (this.#readAtLastCheck.get(socket) === socket.bytesRead) socket.destroy();
      else this.#readAtLastCheck.set(socket, socket.bytesRead);
    }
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
