import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type { ConnectionProfile } from '@sendwell/core/delivery/exchange';
import { Connection } from './connection.ts';
import type { Connector, Dial, Target } from './connector.ts';
import { describeFailure, FailureError, type SystemError } from './failures.ts';
import { refusedHandshake, shakeHands } from './handshake.ts';
import { KEEP_ALIVE_MS } from './sockets.ts';

/** An idle connection is closed after one or two of these: under the 5 s that Node's and Apache's servers allow. */
const IDLE_CHECK_MS = 2000;

export type AgentPair = Record<Target['protocol'], http.Agent>;

/** Node passes a request's options on to its agent, which is how these get there. */
export interface DialOptions extends http.ClientRequestArgs {
  /** Names the connections that may be shared: those to one origin with one profile. */
  pool: string;
  profile: ConnectionProfile | undefined;
  dial: Dial;
}

/** Makes every agent, and keeps track of their connections. A request gets its socket only once that is ready for use. */
export class Agents {
  readonly pooled: AgentPair;
  /** For the one repeat of a request that met a connection as it was being closed. */
  readonly fresh: AgentPair;
  readonly #connector: Connector;
  readonly #maxIdle: number;
  readonly #connections = new WeakMap<Duplex, Connection>();
  readonly #idle = new Set<Connection>();
  // The agent's own `timeout` would set a timer for each request.
  readonly #idleCheck = setInterval(() => this.#closeLongIdle(), IDLE_CHECK_MS).unref();

  /** `maxIdle` counts the idle connections to all destinations together, since each holds a file descriptor. */
  constructor(connector: Connector, maxIdle: number) {
    this.#connector = connector;
    this.#maxIdle = maxIdle;
    this.pooled = this.#createPair({ keepAlive: true, keepAliveMsecs: KEEP_ALIVE_MS, maxFreeSockets: maxIdle });
    this.fresh = this.#createPair({});
  }

  connectionOf(socket: Duplex | undefined): Connection | undefined {
    return socket && this.#connections.get(socket);
  }

  close(): void {
    clearInterval(this.#idleCheck);
    for (const agent of [this.pooled, this.fresh].flatMap((pair) => Object.values(pair))) agent.destroy();
  }

  #createPair(options: https.AgentOptions): AgentPair {
    return {
      'http:': this.#adapt(new http.Agent(options), 'http:'),
      'https:': this.#adapt(new https.Agent(options), 'https:'),
    };
  }

  #adapt(agent: http.Agent, protocol: Target['protocol']): http.Agent {
    // Given a socket, the HTTPS agent's own method adds TLS to it, with the agent's options and its session cache.
    const addTls = agent.createConnection.bind(agent) as (options: object) => TLSSocket;
    const keepSocketAlive = agent.keepSocketAlive.bind(agent) as (socket: Duplex) => boolean;
    const reuseSocket = agent.reuseSocket.bind(agent);

    // The name also keys the cache of TLS sessions. Node would build a longer one three times a request.
    agent.getName = (options) => (options as DialOptions).pool;
    agent.createConnection = (options, callback) => {
      const { host, port, pool, profile, dial } = options as DialOptions;
      const done = callback as (error: Error | null, socket?: Duplex) => void;
      const secure =
        protocol === 'https:'
          ? (socket: Socket) => addTls({ ...options, socket, secureContext: profile?.secureContext })
          : undefined;
      this.#connect({ protocol, host: host!, port: Number(port), profile }, dial, secure).then(
        (socket) => done(null, socket),
        (error: Error) => {
          // The agent has begun a list for this pool, and would only drop it when a socket of it closes.
          if (agent.sockets[pool]?.length === 0) Reflect.deleteProperty(agent.sockets, pool);
          done(error);
        },
      );
      return undefined;
    };
    agent.keepSocketAlive = (socket) => {
      const connection = this.#connections.get(socket);
      if (!connection?.isReusable || this.#idle.size >= this.#maxIdle || !keepSocketAlive(socket)) return false;
      connection.becomeIdle();
      this.#idle.add(connection);
      return true;
    };
    agent.reuseSocket = (socket, request) => {
      const connection = this.#connections.get(socket);
      connection?.startRequest();
      this.#idle.delete(connection!);
      reuseSocket(socket, request);
    };
    return agent;
  }

  async #connect(target: Target, dial: Dial, secure?: (socket: Socket) => TLSSocket): Promise<Socket> {
    const opening = new AbortController();
    const started = performance.now();
    dial.cancel = () => opening.abort();
    let plain: Socket | undefined;
    try {
      plain = await this.#connector.connect(target, dial, opening.signal);
      dial.stage = 'connect';
      const socket = secure ? await shakeHands(secure(plain), opening.signal) : plain;
      return this.#track(socket, performance.now() - started);
    } catch (error) {
      plain?.destroy();
      const refusal = plain && refusedHandshake(error as SystemError, target.profile, false);
      const failure = refusal ?? describeFailure(error as SystemError, false);
      // Idle connections hold descriptors and ports that waiting requests could use.
      if (failure.type === 'local') for (const connection of this.#idle) connection.closeIdle();
      throw new FailureError(failure);
    } finally {
      dial.cancel = undefined;
    }
  }

  /** Made inside `#connect`, the listener would keep all that opening took alive for as long as the connection. */
  #track(socket: Socket, handshakeMs: number): Socket {
    const connection = new Connection(socket, handshakeMs);
    this.#connections.set(socket, connection);
    return socket.once('close', () => this.#idle.delete(connection));
  }

  #closeLongIdle(): void {
    for (const connection of this.#idle) {
      if (connection.seenIdle) connection.closeIdle();
      connection.seenIdle = true;
    }
  }
}
