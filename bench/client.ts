import { Pool } from 'undici';

export interface Reply {
  status: number;
  text: string;
}

/** A light client, so that the load it makes takes little of the machine. */
export class Client {
  readonly #pool: Pool;
  readonly origin: string;
  readonly token: string;

  constructor(origin: string, token: string, connections = 64) {
    this.#pool = new Pool(origin, { connections });
    this.origin = origin;
    this.token = token;
  }

  async raw(method: string, path: string, body?: string | Buffer, headers?: Record<string, string>): Promise<Reply> {
    const response = await this.#pool.request({
      method,
      path,
      body,
      headers: { authorization: `Bearer ${this.token}`, ...headers },
    });
    return { status: response.statusCode, text: await response.body.text() };
  }

  /** Sends JSON, and gives the answer's `data`. Anything but a 2xx throws. */
  async call<Data = unknown>(
    method: string,
    path: string,
    json?: unknown,
    headers?: Record<string, string>,
  ): Promise<Data> {
    const { status, text } = await this.raw(
      method,
      path,
      json === undefined ? undefined : JSON.stringify(json),
      headers,
    );
    if (status >= 300) throw new Error(`${method} ${path} answered ${status}: ${text.slice(0, 300)}`);
    return (JSON.parse(text) as { data: Data }).data;
  }

  /** Creates `count` requests through the batch route. */
  sendAll(count: number, request: (index: number) => object, { size = 100, width = 4 } = {}): Promise<void> {
    return inParallel(width, Math.ceil(count / size), (batch) => {
      const requests = Array.from({ length: Math.min(size, count - batch * size) }, (_, index) =>
        request(batch * size + index),
      );
      return this.call('POST', '/v1/requests/batch', { requests });
    });
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}

export async function inParallel(
  width: number,
  count: number,
  task: (index: number) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  await Promise.all(
    Array.from({ length: width }, async () => {
      while (next < count) await task(next++);
    }),
  );
}
