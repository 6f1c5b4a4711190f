import { type Clock, SECOND } from '@sendwell/core/time';
import { prepared, type Sql, toMs } from './sql.ts';

/** A step of the database's clock is followed within this time. */
const SYNC_EVERY_MS = SECOND;

/** The clock lags by the time that its quickest reply took, and a delay would end that much early. The first reply is slow. */
const FIRST_READINGS = 8;

const READ_CLOCK = prepared('read-clock', `SELECT ${toMs('clock_timestamp()')} AS now`);

/** The database's clock, carried on between readings by a monotonic one. The host's time of day plays no part. */
export class DatabaseClock implements Clock {
  readonly #sql: Sql;
  #offset = -Infinity;
  #timer: NodeJS.Timeout | undefined;
  #isSyncing = false;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  now(): number {
    return Math.floor(performance.now() + this.#offset);
  }

  async start(): Promise<void> {
    for (let reading = 0; reading < FIRST_READINGS; reading++) await this.#sync();
    // A failed reading keeps the last offset.
    const syncOnce = () => {
      if (this.#isSyncing) return;
      this.#isSyncing = true;
      void this.#sync()
        .catch(() => {})
        .finally(() => (this.#isSyncing = false));
    };
    this.#timer = setInterval(syncOnce, SYNC_EVERY_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  // Postgres read its clock between the query and the reply, which bounds the offset. The offset moves only to stay in bounds.
  async #sync(): Promise<void> {
    const asked = performance.now();
    const [row] = await this.#sql.query<{ now: number }>(READ_CLOCK);
    this.#offset = Math.min(Math.max(this.#offset, row!.now - performance.now()), row!.now - asked);
  }
}
