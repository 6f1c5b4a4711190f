import type { IncomingMessage, ServerResponse } from 'node:http';
import { KB, MIB } from '@sendwell/core/bytes';
import { invalid, tooLarge, unavailable } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import type { FairTurns } from '@sendwell/runtime/fair-turns';
import { BodyBudget, type Share } from './body-budget.ts';
import { openContent } from './content-encoding.ts';

/** The bound on calls covers bodies this small, so they never wait behind large ones. */
const SMALL_BYTES = 16 * KB;

const CHECK_MS = 500;
/** An upload is dropped once it has sent less than a kilobyte a second for this long. */
const STALL_MS = 10 * SECOND;
/** The same, for an upload that holds room while other calls wait. It is well within their wait. */
const CONTENDED_STALL_MS = 1500;
/** An upload that would take longer than this at its present pace is counted as it comes, and reserves nothing. */
const RESERVATION_SECONDS = 5;

const EMPTY = Buffer.alloc(0);

const describeSize = (bytes: number) => (bytes >= MIB ? `${bytes / MIB} MiB` : `${bytes / KB} KB`);

/**
 * Sets memory aside for what a call is about to read or build, until the call ends. It waits a moment for room, and then
 * throws a 503. `bytes` is the size of the data itself: the budget allows for the copies that are made of it.
 */
export type Reserve = (bytes: number) => Promise<void>;

/** Reads request bodies within a budget. Past it, callers wait a moment and then get a 503. */
export class BodyReader {
  readonly #turns: FairTurns;
  readonly #budget = new BodyBudget();

  constructor(turns: FairTurns) {
    this.#turns = turns;
  }

  /** The body counts against the budget until `use` has ended. `caller` is a project's id, or `admin`. */
  async withBody<Result>(
    req: IncomingMessage,
    caller: string,
    limit: number,
    use: (body: Buffer, reserve: Reserve) => Promise<Result>,
  ): Promise<Result> {
    const declared = Number(req.headers['content-length'] ?? 0);
    if (declared > limit) throw tooLarge(`The body may hold at most ${describeSize(limit)}`);
    const share = this.#budget.open(caller);
    try {
      if (declared > SMALL_BYTES) await this.#budget.reserve(share, declared);
      const body = declared > 0 || req.headers['transfer-encoding'] ? await this.#read(req, limit, share) : EMPTY;
      if (body.length > SMALL_BYTES) await this.#turns.wait(caller);
      return await use(body, (bytes) => this.#budget.reserve(share, share.bytes + bytes));
    } finally {
      this.#budget.close(share);
    }
  }

  #read(req: IncomingMessage, limit: number, share: Share): Promise<Buffer> {
    let watch: NodeJS.Timeout | undefined;
    return new Promise<Buffer>((resolve, reject) => {
      const cutShort = () => reject(invalid({ body: ['The connection closed before the body ended'] }));
      if (req.destroyed) return cutShort();
      const chunks: Buffer[] = [];
      let length = 0;
      const refuse = (error: Error) => {
        content.stream.off('data', take);
        content.discard();
        chunks.length = 0;
        reject(error);
      };
      const take = (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        if (length > limit) return refuse(tooLarge(`The body may hold at most ${describeSize(limit)}`));
        // A chunked or compressed body does not declare its size, so it is counted as it comes.
        const noRoom = length > SMALL_BYTES && this.#budget.grow(share, length);
        if (noRoom) refuse(noRoom);
      };
      const content = openContent(req, refuse);
      req.on('error', cutShort);
      content.stream.on('data', take);
      content.stream.on('end', () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks.splice(0))));
      if (!req.complete) watch = this.#watchPace(req, share, () => length, refuse);
    }).finally(() => clearInterval(watch));
  }

  /** Keeps a slow upload from holding room that it does not use, and drops one that has stalled. */
  #watchPace(req: IncomingMessage, share: Share, lengthNow: () => number, refuse: (error: Error) => void) {
    let lastLength = 0;
    let quietMs = 0;
    return setInterval(() => {
      if (req.complete) return;
      const length = lengthNow();
      const perSecond = ((length - lastLength) * SECOND) / CHECK_MS;
      lastLength = length;
      if (length + perSecond * RESERVATION_SECONDS < share.bytes) this.#budget.shrink(share, length);

      quietMs = perSecond < KB ? quietMs + CHECK_MS : 0;
      const isInTheWay = length > SMALL_BYTES && this.#budget.hasWaiters;
      if (quietMs < (isInTheWay ? CONTENDED_STALL_MS : STALL_MS)) return;
      // Express links each request to its response.
      (req as { res?: ServerResponse }).res?.setHeader('Connection', 'close');
      refuse(unavailable('The body stopped arriving, so the call was dropped. Send it again'));
    }, CHECK_MS);
  }
}
