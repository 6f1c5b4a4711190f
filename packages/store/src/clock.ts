import { type Clock, SECOND } from '@sendwell/core/time';
import { type Sql, toMs } from './sql.ts';

const SYNC_EVERY_MS = 30 * SECOND;

/** The host's clock, corrected by however far it is known to be from the database's. */
export class DatabaseClock implements Clock {
  readonly #sql: Sql;
  #offset = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  now(): number {
    return Date.now() + this.#offset;
  }

  async start(): Promise<void> {
    await this.#sync();
    // A failed reading keeps the last offset.
    this.#timer = setInterval(() => void this.#sync().catch(() => {}), SYNC_EVERY_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  // The reading was taken between asking and hearing, which bounds the offset. It moves only as far as it must.
  async #sync(): Promise<void> {
    const asked = Date.now();
    const [row] = await this.#sql.query<{ now: number }>(`SELECT floor(${toMs('clock_timestamp()')}) AS now`);
    this.#offset = Math.min(Math.max(this.#offset, row!.now - Date.now()), row!.now - asked);
  }
}
