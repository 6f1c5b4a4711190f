import type { IncomingMessage, ServerResponse } from 'node:http';
import { KB, MIB } from '@sendwell/core/bytes';
import { invalid, tooLarge, unavailable } from '@sendwell/core/errors';
import type { Holder } from '@sendwell/core/fair-shares';
import { MINUTE, SECOND } from '@sendwell/core/time';
import type { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Request } from 'express';
import { type Budget, type Share, SMALL_BYTES } from './budget.ts';
import { openContent, rawContent } from './content-encoding.ts';
import { parsedBytes } from './json-body.ts';
import type { Reserve } from './reserve.ts';

const CHECK_MS = 500;
/** An upload is dropped once it has sent less than a kilobyte a second for this long. */
const STALL_MS = 10 * SECOND;
/** A response is dropped once its caller has taken nothing for this long in all. */
const UNREAD_MS = MINUTE;
/** The same, for either of them, if it holds room while other calls wait. It is well within their wait. */
const CONTENDED_STALL_MS = 1500;
/** An upload that would take longer than this at its present pace is counted as it comes, and reserves nothing. */
const RESERVATION_SECONDS = 5;
/** A finished response has two copies, where the budget allows for six. */
const RESPONSE_WEIGHT = 1 / 3;

const EMPTY = Buffer.alloc(0);

const overLimit = (bytes: number) =>
  tooLarge(`The body may hold at most ${bytes >= MIB ? `${bytes / MIB} MiB` : `${bytes / KB} KB`}`);

/** Keeps each call within the budget, from the first byte of its body to the last of its response. */
export class BodyReader {
  readonly #turns: FairTurns;
  readonly #budget: Budget;
  readonly #isRaw: boolean;

  /** A raw body is not unpacked, and whoever parses it reserves for that. So a stranger's costs no more than its bytes. */
  constructor(turns: FairTurns, budget: Budget, { isRaw = false } = {}) {
    this.#isRaw = isRaw;
    this.#turns = turns;
    this.#budget = budget;
  }

  /**
   * Reads the body, and has `use` make the reply. A reply with `json` then counts by its size, and a stream keeps what
   * it reserves, until it has been written or the caller has gone. A string as `caller` is a project's id.
   */
  async withBody<Reply extends object>(
    req: Request,
    caller: Holder | string,
    limit: number,
    use: (body: Buffer, reserve: Reserve) => Promise<Reply>,
  ): Promise<Reply> {
    const declared = Number(req.headers['content-length'] ?? 0);
    if (declared > limit) throw overLimit(limit);
    const budget = this.#budget;
    const share = budget.open(typeof caller === 'string' ? { project_id: caller } : caller);
    const reserve: Reserve = async (bytes, beforeWaiting) => {
      if (budget.tryGrow(share, bytes)) return;
      beforeWaiting?.();
      await budget.grow(share, bytes);
    };
    try {
      if (!budget.tryGrow(share, declared)) await budget.grow(share, declared);
      const body = declared > 0 || req.headers['transfer-encoding'] ? await this.#read(req, limit, share) : EMPTY;
      const parsed = this.#isRaw ? 0 : parsedBytes(body);
      if (!budget.tryGrow(share, parsed)) await budget.grow(share, parsed);
      if (body.length > SMALL_BYTES) await this.#turns.wait(share.holder.project_id);
      const reply = await use(body, reserve);
      const { json } = reply as { json?: string };
      if (json !== undefined) budget.resize(share, Math.ceil(json.length * RESPONSE_WEIGHT));
      if (json === undefined || json.length > SMALL_BYTES) this.#holdUntilSent(req, share);
      else budget.close(share);
      return reply;
    } catch (error) {
      budget.close(share);
      throw error;
    }
  }

  #read(req: Request, limit: number, share: Share): Promise<Buffer> {
    let watch: NodeJS.Timeout | undefined;
    return new Promise<Buffer>((resolve, reject) => {
      const cutShort = () => reject(invalid({ body: ['The connection closed before the body ended'] }));
      if (req.destroyed) return cutShort();
      const chunks: Buffer[] = [];
      let length = 0;
      let growing: Promise<unknown> | undefined;
      const refuse = (error: Error) => {
        content.stream.off('data', take);
        content.discard();
        chunks.length = 0;
        reject(error);
      };
      const take = (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        if (length > limit) return refuse(overLimit(limit));
        // A chunked or compressed body does not declare its size, so it is counted as it comes.
        if (length <= share.bytes || this.#budget.tryGrow(share, length - share.bytes)) return;
        content.stream.pause();
        growing = this.#budget.grow(share, length - share.bytes).then(() => {
          growing = undefined;
          content.stream.resume();
        }, refuse);
      };
      const end = () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks.splice(0)));
      const content = this.#isRaw ? rawContent(req) : openContent(req, refuse);
      req.on('error', cutShort);
      content.stream.on('data', take);
      content.stream.on('end', () => (growing ? void growing.then(end) : end()));
      if (!req.complete) watch = this.#watchPace(req, share, () => (growing ? undefined : length), refuse);
    }).finally(() => clearInterval(watch));
  }

  /**
   * Keeps a slow upload from holding room that it does not use, and drops one that has stalled. `lengthNow` gives
   * nothing while it is we who keep the upload waiting.
   */
  #watchPace(req: Request, share: Share, lengthNow: () => number | undefined, refuse: (error: Error) => void) {
    let lastLength = 0;
    let quietMs = 0;
    return setInterval(() => {
      const length = lengthNow();
      if (req.complete || length === undefined) return;
      const perSecond = ((length - lastLength) * SECOND) / CHECK_MS;
      lastLength = length;
      if (length + perSecond * RESERVATION_SECONDS < share.bytes) this.#budget.resize(share, length);

      quietMs = perSecond < KB ? quietMs + CHECK_MS : 0;
      if (quietMs < (this.#budget.isInTheWay(share) ? CONTENDED_STALL_MS : STALL_MS)) return;
      req.res!.setHeader('Connection', 'close');
      refuse(unavailable('The body stopped arriving, so the call was dropped. Send it again'));
    }, CHECK_MS);
  }

  /** Closes the share once the response has been written, and drops a caller that does not take it. */
  #holdUntilSent({ socket, res }: IncomingMessage & { res?: ServerResponse }, share: Share): void {
    if (socket.destroyed) return this.#budget.close(share);
    let quietMs = 0;
    const noteQuiet = () => {
      if (socket.writableLength > 0) quietMs += CHECK_MS;
      if (quietMs >= (this.#budget.isInTheWay(share) ? CONTENDED_STALL_MS : UNREAD_MS)) socket.destroy();
    };
    // A socket does not time out while its write makes progress.
    res!.setTimeout(CHECK_MS, () => {
      socket.setTimeout(CHECK_MS);
      noteQuiet();
    });
    // A pipelined response that waits for its turn hears nothing of its socket: neither time-outs nor its end.
    const whileQueued = res!.socket ? undefined : setInterval(() => res!.socket ?? noteQuiet(), CHECK_MS);

    const close = () => {
      clearInterval(whileQueued);
      socket.off('close', close).setTimeout(0);
      this.#budget.close(share);
    };
    socket.setMaxListeners(0).on('close', close);
    // This goes before the server's own listener, which sets the time-out of an idle connection.
    res!.prependListener('finish', close);
  }
}
