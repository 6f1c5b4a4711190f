import { type Clock, SECOND } from '@sendwell/core/time';
import { prepared, type Sql, toMs } from './sql.ts';

/** A step of the database's clock is followed within this time. */
const SYNC_EVERY_MS = SECOND;

/** The first reply on a connection is slow, which would leave the bounds far apart. */
const FIRST_READINGS = 8;
/** The most that NTP lets two clocks drift apart between two readings. */
const DRIFT_MS = 0.5;

const READ_CLOCK = prepared('read-clock', `SELECT ${toMs('clock_timestamp()')} AS now`);

/** The database's clock, carried on between readings by a monotonic one. The host's time of day plays no part. */
export class DatabaseClock implements Clock {
  readonly #sql: Sql;
  /** The bounds on how far the database's clock is ahead of the monotonic one. */
  #leastOffset = -Infinity;
  #greatestOffset = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #isSyncing = false;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  now(): number {
    return Math.floor(performance.now() + this.#leastOffset);
  }

  latest(): number {
    return Math.ceil(performance.now() + this.#greatestOffset);
  }

  async start(): Promise<void> {
    for (let reading = 0; reading < FIRST_READINGS; reading++) await this.#sync();
    // A failed reading keeps the last bounds.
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

  // Postgres read its clock between the query and the reply. Tighter bounds from earlier readings stay while they fit this one.
  async #sync(): Promise<void> {
    const asked = performance.now();
    const [row] = await this.#sql.query<{ now: number }>(READ_CLOCK);
    const [least, greatest] = [row!.now - performance.now(), row!.now - asked];
    this.#leastOffset = Math.min(Math.max(this.#leastOffset, least), greatest);
    const earlier = this.#greatestOffset + DRIFT_MS;
    this.#greatestOffset = earlier >= least ? Math.min(earlier, greatest) : greatest;
  }
}
