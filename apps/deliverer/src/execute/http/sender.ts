import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { takesBody } from '@sendwell/core/delivery/model';
import type { DestinationGuard } from '@sendwell/core/guard';
import got, { type Got, type RequestError } from 'got';
import { Agents, nativeRequest } from './agents.ts';
import type { Exchange, Failure, Outgoing } from './exchange.ts';
import { describeFailure, timeoutFailure } from './failures.ts';
import { Resolver } from './resolver.ts';

/** Reading a short body to its end saves the connection. A longer or slower one is not worth the slot. */
const DRAIN_BYTES = 64 * 1024;
const BODY_GRACE_MS = 2000;
const NO_BODY = Buffer.alloc(0);

/** The peer closed an idle connection just as we reused it. */
const STALE_CONNECTION = Symbol('stale connection');

/** Makes one HTTP exchange, bounded in time and memory. It never rejects. */
export class Sender {
  readonly #agents: Agents;
  readonly #pooled: Got;
  readonly #fresh: Got;
  readonly #guard: DestinationGuard;
  #aborted = false;

  constructor(guard: DestinationGuard, slots: number) {
    this.#agents = new Agents(new Resolver(guard), slots);
    const client = got.extend({
      retry: { limit: 0 },
      followRedirect: false,
      throwHttpErrors: false,
      decompress: false,
      request: nativeRequest,
      headers: { 'user-agent': 'Sendwell' },
    });
    this.#pooled = client.extend({ agent: this.#agents.pooled });
    this.#fresh = client.extend({ agent: this.#agents.fresh });
    this.#guard = guard;
  }

  async send(outgoing: Outgoing): Promise<Exchange> {
    // Node makes no look-up for an address, and the allowed list may have changed since the URL was accepted.
    const problem = this.#guard.checkOrigin(outgoing.url.slice(0, outgoing.url.indexOf('/', 'https://'.length)));
    if (problem) return { failure: { type: 'refused', message: problem } };
    const deadline = performance.now() + outgoing.timeoutMs;
    const exchange = await this.#exchange(this.#pooled, outgoing, outgoing.timeoutMs, deadline);
    if (exchange !== STALE_CONNECTION) return exchange;
    return (await this.#exchange(this.#fresh, outgoing, deadline - performance.now(), deadline)) as Exchange;
  }

  /** Cuts short what is under way, and whatever is sent from now on. */
  abort(): void {
    this.#aborted = true;
    // After got has asked for the sockets of the requests that were just begun.
    setImmediate(() => this.#agents.close());
  }

  #exchange(
    client: Got,
    outgoing: Outgoing,
    timeoutMs: number,
    deadline: number,
  ): Promise<Exchange | typeof STALE_CONNECTION> {
    return new Promise((resolve) => {
      if (this.#aborted) return resolve({ failure: ABORTED });
      const { url, method, headers } = outgoing;
      const body = takesBody(method) ? outgoing.body : undefined;
      const stream = client.stream(url, { method, headers, body });
      const chunks: Buffer[] = [];
      let response: IncomingMessage | undefined;
      let keep = 0;
      let received = 0;

      const isConnected = () => this.#agents.hasConnected(stream.socket);
      const end = (failure: Failure | typeof STALE_CONNECTION | undefined) => {
        clearTimeout(timer);
        // Once a status has arrived, nothing that happens to the body changes the outcome.
        if (response) {
          const kept = chunks.length > 0 ? Buffer.concat(chunks, Math.min(received, keep)) : NO_BODY;
          resolve({ response: { status: response.statusCode!, headers: response.headers, body: kept } });
        } else resolve(failure === STALE_CONNECTION ? failure : { failure: failure! });
      };
      const stop = (failure?: Failure | typeof STALE_CONNECTION) => {
        end(failure);
        stream.destroy();
      };
      let timer = setTimeout(() => stop(timeoutFailure(outgoing.timeoutMs, isConnected())), timeoutMs);

      stream.on('response', (head: IncomingMessage) => {
        response = head;
        keep = outgoing.keepBytes(head.statusCode!);
        clearTimeout(timer);
        timer = setTimeout(stop, Math.min(BODY_GRACE_MS, Math.max(1, Math.floor(deadline - performance.now()))));
      });
      stream.on('data', (chunk: Buffer) => {
        if (received < keep) chunks.push(chunk);
        received += chunk.length;
        if (received > Math.max(keep, DRAIN_BYTES)) stop();
      });
      // A server may answer before it has read the whole request, and then never read the rest.
      stream.on('end', () =>
        stream.socket?.writableLength && body && body.length > DRAIN_BYTES ? stop() : end(undefined),
      );
      stream.on('upgrade', (head: IncomingMessage, socket: Duplex) => {
        response = head;
        socket.destroy();
        stop();
      });
      stream.on('error', (error: RequestError) => {
        if (this.#aborted) return stop(ABORTED);
        const isStale = stream.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        stop(isStale ? STALE_CONNECTION : describeFailure(error, isConnected()));
      });
    });
  }
}

const ABORTED: Failure = { type: 'aborted', message: 'The deliverer is shutting down' };
