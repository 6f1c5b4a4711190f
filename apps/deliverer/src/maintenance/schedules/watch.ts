import { reportWatching } from '@sendwell/store/schedules/watch';
import type { Sql } from '@sendwell/store/sql';

export const REPORT_EVERY_MS = 1000;

/** Tells a run that is only late from one that was missed because no deliverer was there. */
export class Watch {
  readonly #sql: Sql;
  #last = { upSince: 0, askedAt: -Infinity };

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  async report(): Promise<void> {
    const askedAt = performance.now();
    this.#last = { upSince: await reportWatching(this.#sql), askedAt };
  }

  /** When the last outage ended. A stale answer is renewed first, since the outage may be this deliverer's own. */
  async upSince(): Promise<number> {
    if (performance.now() - this.#last.askedAt > 2 * REPORT_EVERY_MS) await this.report();
    return this.#last.upSince;
  }
}
