import type { IncomingMessage } from 'node:http';
import { invalid, tooLarge, unavailable } from '@sendwell/core/errors';
import { KB, MIB } from '@sendwell/core/fields';
import type { Pacer } from '@sendwell/core/pacer';
import { openContent } from './content-encoding.ts';

// A body is copied several times on its way to Postgres. These bounds keep the process under 500 MB.
const MAX_CALLS = 2000;
const BYTE_BUDGET = 24 * MIB;
/** The bound on calls covers bodies this small, so they never wait behind large ones. */
const SMALL_BYTES = 16 * KB;
const MAX_WAIT_MS = 3000;

const EMPTY = Buffer.alloc(0);

const overloaded = () => unavailable('The server has more work than it can take. Try again shortly');

const describeSize = (bytes: number) => (bytes >= MIB ? `${bytes / MIB} MiB` : `${bytes / KB} KB`);

/** Reads request bodies within a bound on the calls and bytes in hand. Past it, callers wait a moment and then get a 503. */
export class BodyReader {
  readonly #pacer: Pacer;
  #calls = 0;
  #bytes = 0;
  readonly #waiting = new Set<{ bytes: number; admit: () => void }>();

  constructor(pacer: Pacer) {
    this.#pacer = pacer;
  }

  /** The body counts against the bound until `use` has ended. `caller` is a project's id, or `admin`. */
  async withBody<Result>(
    req: IncomingMessage,
    caller: string,
    limit: number,
    use: (body: Buffer) => Promise<Result>,
  ): Promise<Result> {
    const declared = Number(req.headers['content-length'] ?? 0);
    if (declared > limit) throw tooLarge(`The body may hold at most ${describeSize(limit)}`);
    if (this.#calls >= MAX_CALLS) throw overloaded();
    const held = { bytes: 0 };
    this.#calls++;
    try {
      if (declared > SMALL_BYTES) {
        await this.#reserve(declared);
        held.bytes = declared;
      }
      const body = declared > 0 || req.headers['transfer-encoding'] ? await this.#read(req, limit, held) : EMPTY;
      if (body.length > SMALL_BYTES) await this.#pacer.turn(caller);
      return await use(body);
    } finally {
      this.#calls--;
      this.#bytes -= held.bytes;
      this.#admitWaiting();
    }
  }

  #reserve(bytes: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiting.delete(waiter);
        reject(overloaded());
      }, MAX_WAIT_MS);
      const admit = () => {
        clearTimeout(timer);
        resolve();
      };
      const waiter = { bytes, admit };
      this.#waiting.add(waiter);
      this.#admitWaiting();
    });
  }

  #admitWaiting(): void {
    for (const waiter of this.#waiting) {
      if (this.#bytes + waiter.bytes > BYTE_BUDGET) return;
      this.#bytes += waiter.bytes;
      this.#waiting.delete(waiter);
      waiter.admit();
    }
  }

  #read(req: IncomingMessage, limit: number, held: { bytes: number }): Promise<Buffer> {
    return new Promise((resolve, reject) => {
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
        if (length <= Math.max(held.bytes, SMALL_BYTES)) return;
        // A chunked or compressed body does not declare its size, so it is counted as it comes.
        this.#bytes += length - held.bytes;
        held.bytes = length;
        if (this.#bytes > BYTE_BUDGET * 1.5) refuse(overloaded());
      };
      const content = openContent(req, refuse);
      req.on('error', cutShort);
      content.stream.on('data', take);
      content.stream.on('end', () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks.splice(0))));
    });
  }
}
