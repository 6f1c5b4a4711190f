import type { Sql } from '@sendwell/store/db/sql';
import { reportWatching } from '@sendwell/store/schedules/watch';

export const REPORT_EVERY_MS = 1000;

/** Tells a run that is only late from one that was missed because no deliverer was there. */
export class Watch {
  readonly #sql: Sql;
  #last = { upSince: 0, askedAt: -Infinity };

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Tells whether a schedule has to be rewound. */
  async report(): Promise<boolean> {
    const askedAt = performance.now();
    const { up_since, any_ahead } = await reportWatching(this.#sql);
    this.#last = { upSince: up_since, askedAt };
    return any_ahead;
  }

  /** When the last outage ended. A stale answer is renewed first, since the outage may be this deliverer's own. */
  async upSince(): Promise<number> {
    if (performance.now() - this.#last.askedAt > 2 * REPORT_EVERY_MS) await this.report();
    return this.#last.upSince;
  }
}
