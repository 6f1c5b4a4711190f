import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Exchange, Failure, Outgoing } from '@sendwell/core/delivery/exchange';
import { type ResponseCut, takesBody } from '@sendwell/core/delivery/model';
import got, { type Options, type Request, type RequestError } from 'got';
import type { Agents } from './agents.ts';
import type { Dial } from './connector.ts';
import { COMPRESSION_MARGIN_BYTES } from './decompress.ts';
import { describeFailure, FailureError, isReset, timeoutFailure } from './failures.ts';
import { refusedHandshake } from './handshake.ts';
import { nativeRequest, type Route } from './native-request.ts';
import { salvageHead } from './response-head.ts';

/** A body is read to its end, because hanging up cancels the handler in many frameworks. This bounds the cost of that. */
const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;
const MAX_KEPT_CHUNKS = 1000;
const NO_BODY = Buffer.alloc(0);

/** The peer closed an idle connection just as we reused it, so the request was not read. */
export const STALE_CONNECTION = Symbol('stale connection');

export type TransferResult = Exchange | typeof STALE_CONNECTION;

const noNativeOptions = () => ({}) as ReturnType<Options['createNativeRequestOptions']>;

const client = got.extend({
  retry: { limit: 0 },
  followRedirect: false,
  throwHttpErrors: false,
  decompress: false,
  handlers: [
    (options, next) => {
      // `nativeRequest` has no use for the options that got would build for Node, which add half to a delivery's processor time.
      options.createNativeRequestOptions = noNativeOptions;
      return next(options);
    },
  ],
});

/** One request and its response, on one connection. */
export class Transfer {
  readonly #outgoing: Outgoing;
  readonly #agents: Agents;
  readonly #onResult: (result: TransferResult) => void;
  readonly #stream: Request;
  readonly #timer: NodeJS.Timeout;
  readonly #dial: Dial = { stage: 'connect' };
  readonly #startedAt = performance.now();
  #chunks: Buffer[] = [];
  #request: ClientRequest | undefined;
  #response: IncomingMessage | undefined;
  #keepBytes = 0;
  #receivedBytes = 0;
  #isOver = false;

  /** Starts at once, and calls `onResult` exactly once, within `timeoutMs`. */
  constructor(
    outgoing: Outgoing,
    { agents, route, timeoutMs }: { agents: Agents; route: Route; timeoutMs: number },
    onResult: (result: TransferResult) => void,
  ) {
    this.#outgoing = outgoing;
    this.#agents = agents;
    this.#onResult = onResult;
    const { url, method, body } = outgoing;
    this.#stream = client(url, {
      isStream: true,
      method,
      body: takesBody(method) || body.length > 0 ? body : undefined,
      allowGetBody: body.length > 0,
      request: (parsed) => (this.#request = nativeRequest(parsed, outgoing, route, this.#dial)),
    })
      .on('response', (response: IncomingMessage) => this.#onResponse(response))
      .on('data', (chunk: Buffer) => this.#onData(chunk))
      .on('end', () => this.#onEnd())
      .on('upgrade', (response: IncomingMessage, socket: Duplex) => this.#onUpgrade(response, socket))
      .on('error', (error: RequestError) => this.#onError(error));
    this.#timer = setTimeout(() => this.#onTimeout(), timeoutMs);
  }

  /** Hangs up. Once a status has arrived it decides the outcome, and `cut` is recorded in place of `failure`. */
  stop(cut: ResponseCut, failure: Failure): void {
    this.#hangUp(this.#response ? this.#received(cut) : { failure });
  }

  #onResponse(response: IncomingMessage): void {
    this.#response = response;
    this.#agents.connectionOf(this.#stream.socket)?.headParsed(response);
    this.#keepBytes = this.#outgoing.keepBytes(response.statusCode!);
    if (this.#keepBytes > 0 && response.headers['content-encoding']) this.#keepBytes += COMPRESSION_MARGIN_BYTES;
  }

  #onData(chunk: Buffer): void {
    if (this.#receivedBytes < this.#keepBytes) this.#chunks.push(chunk);
    // A body that trickles in would otherwise be kept as a million small buffers.
    if (this.#chunks.length > MAX_KEPT_CHUNKS) this.#chunks = [Buffer.concat(this.#chunks)];
    this.#receivedBytes += chunk.length;
    if (this.#receivedBytes > MAX_RESPONSE_BYTES) this.#hangUp(this.#received('size_limit'));
  }

  #onEnd(): void {
    const request = this.#request!;
    if (request.writableFinished || request.destroyed) return this.#finish(this.#received());
    // The server has answered before it read the whole request. If it accepted it, it may still want the rest.
    if (this.#response!.statusCode! >= 300) this.#hangUp(this.#received());
    else request.once('close', () => this.#finish(this.#received()));
  }

  #onUpgrade(response: IncomingMessage, socket: Duplex): void {
    this.#response = response;
    socket.destroy();
    this.#hangUp(this.#received());
  }

  #onTimeout(): void {
    // A request is given its socket only when the connection is ready.
    const stage = this.#stream.socket ? 'response' : this.#dial.stage;
    this.stop('timeout', timeoutFailure(this.#outgoing.timeoutMs, stage));
  }

  #onError(error: RequestError): void {
    const { socket, reusedSocket } = this.#stream;
    const connection = this.#agents.connectionOf(socket);
    const isParseError = error.code.startsWith('HPE_');
    if (this.#response) return this.#hangUp(this.#received(isParseError ? 'malformed' : 'connection_lost'));

    if (isReset(error) && reusedSocket && connection?.wasClosedInAdvance(performance.now() - this.#startedAt)) {
      return this.#hangUp(STALE_CONNECTION);
    }
    const head = isParseError && error.code !== 'HPE_HEADER_OVERFLOW' && salvageHead(connection?.head ?? '');
    if (head) return this.#hangUp({ response: { ...head, body: NO_BODY, cut: 'malformed' } });
    const cause = error.cause instanceof FailureError ? error.cause : error;
    const refusal = socket && refusedHandshake(error, this.#outgoing.profile, true);
    this.#hangUp({ failure: refusal ?? describeFailure(cause, socket !== undefined) });
  }

  #received(cut?: ResponseCut): Exchange {
    const { statusCode, headers, complete } = this.#response!;
    const size = Math.min(this.#receivedBytes, this.#keepBytes);
    const body = size > 0 ? Buffer.concat(this.#chunks, size) : NO_BODY;
    return { response: { status: statusCode!, headers, body, cut: complete ? undefined : cut } };
  }

  #hangUp(result: TransferResult): void {
    this.#finish(result);
    this.#dial.cancel?.();
    this.#stream.destroy();
  }

  #finish(result: TransferResult): void {
    if (this.#isOver) return;
    this.#isOver = true;
    clearTimeout(this.#timer);
    this.#onResult(result);
  }
}
