import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { isRegular, REGULAR_HEAD_BYTES } from './response-head.ts';

/** A reset counts as immediate within this time plus that of the connection's handshake, up to the maximum. */
const IMMEDIATE_MS = 250;
const MAX_IMMEDIATE_MS = 1000;

/** What is known about one open connection, to decide whether it can be trusted with another request. */
export class Connection {
  /** The first bytes of the current response, until its head has been parsed. */
  head = '';
  isReusable = false;
  /** Whether it was already idle at the last check for idle connections. */
  seenIdle = false;
  #phase: 'head' | 'body' | 'idle' = 'head';
  readonly #socket: Socket;
  readonly #immediateMs: number;

  constructor(socket: Socket, handshakeMs: number) {
    this.#socket = socket;
    this.#immediateMs = Math.min(IMMEDIATE_MS + handshakeMs, MAX_IMMEDIATE_MS);
    socket.prependListener('data', (chunk: Buffer) => {
      if (this.#phase === 'head') this.head += chunk.toString('latin1', 0, REGULAR_HEAD_BYTES - this.head.length);
      // Bytes that nobody asked for mean that the last response was longer than it said.
      else if (this.#phase === 'idle') this.closeIdle();
    });
  }

  startRequest(): void {
    this.#phase = 'head';
    this.isReusable = this.seenIdle = false;
  }

  headParsed({ statusCode, headers }: IncomingMessage): void {
    this.#phase = 'body';
    this.isReusable = isRegular(this.head, statusCode!, headers);
    this.head = '';
  }

  becomeIdle(): void {
    this.#phase = 'idle';
  }

  /** The agent would otherwise go on offering the socket until its `close` event. */
  closeIdle(): void {
    this.#socket.destroy().emit('agentRemove');
  }

  /**
   * Whether a reset this long after sending means that the peer had closed the connection before the request came.
   * A later reset, or one after any byte of a response, may come from a handler that has already acted.
   */
  wasClosedInAdvance(elapsedMs: number): boolean {
    return this.#phase === 'head' && this.head === '' && elapsedMs <= this.#immediateMs;
  }
}
