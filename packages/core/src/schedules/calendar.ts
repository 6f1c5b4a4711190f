import { LRUCache } from 'lru-cache';
import { readCron, type Direction, type WallCron } from './cron.ts';
import { TimeZone } from './time-zone.ts';
import type { Timing } from './timing.ts';
import { seekRun } from './zoned-cron.ts';

/** The planned times of one schedule, in Unix milliseconds. Both bounds are exclusive. */
export interface Series {
  after(instant: number): number;
  before(instant: number): number;
}

/** Every run is a whole number of intervals from the anchor, so lateness never accumulates. */
function intervalSeries(anchor: number, everyMs: number): Series {
  return {
    after: (instant) => anchor + (Math.floor((instant - anchor) / everyMs) + 1) * everyMs,
    before: (instant) => anchor + (Math.ceil((instant - anchor) / everyMs) - 1) * everyMs,
  };
}

/**
 * The one source of planned times, for previews, the store and BullMQ alike. Thousands of schedules tend to share an
 * expression and fall due together, so it remembers expressions, zones and recent answers.
 */
export class Calendar {
  readonly #crons = new LRUCache<string, WallCron>({ max: 2_000, memoMethod: (text) => readCron(text) });
  readonly #zones = new LRUCache<string, TimeZone>({ max: 600, memoMethod: (name) => new TimeZone(name) });
  readonly #answers = new LRUCache<string, number>({ max: 10_000 });

  /** `anchor` is when the timing was set. An interval counts from it; cron ignores it. */
  series(timing: Timing, anchor: number): Series {
    if (timing.type === 'interval') return intervalSeries(anchor, timing.every_seconds * 1000);

    // Cron runs fall on whole seconds, so all questions within one second share an answer.
    const { expression, timezone } = timing;
    return {
      after: (instant) => this.#seek(expression, timezone, Math.floor(instant / 1000) * 1000, 1),
      before: (instant) => this.#seek(expression, timezone, Math.ceil(instant / 1000) * 1000, -1),
    };
  }

  /** The first runs of a schedule created at `after`. */
  preview(timing: Timing, after: number, count: number): number[] {
    const series = this.series(timing, after);
    let run = after;
    return Array.from({ length: count }, () => (run = series.after(run)));
  }

  #seek(expression: string, timezone: string, from: number, direction: Direction): number {
    const question = `${direction} ${from} ${timezone} ${expression}`;
    let run = this.#answers.get(question);
    if (run === undefined) {
      run = seekRun(this.#crons.memo(expression), this.#zones.memo(timezone), from, direction);
      this.#answers.set(question, run);
    }
    return run;
  }
}
