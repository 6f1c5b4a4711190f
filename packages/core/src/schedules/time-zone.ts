import { LRUCache } from 'lru-cache';
import moment from 'moment-timezone';
import { DAY, MINUTE } from '../time.ts';

/** A zone's offsets from UTC, in milliseconds, over a few days. They differ only if the clocks change, `at` an instant. */
export interface Offsets {
  before: number;
  after: number;
  at: number | null;
}

/** The release of the IANA database in use, such as `2026f`. Node's own is only as new as that Node. */
export const ZONE_RULES = moment.tz.dataVersion;

/** The rules are listed up to the year 2499. Dates and weekdays repeat every 400 years, so later times borrow theirs. */
const LISTED_UNTIL = Date.UTC(2499, 0, 1);
const GREGORIAN_CYCLE_MS = 146_097 * DAY;

/** The IANA name in its proper letter case, or undefined if there is no such zone. */
export const resolveTimeZone = (name: string): string | undefined => moment.tz.zone(name)?.name;

/** A stored schedule may name a zone that IANA has dropped and Node still knows, such as `SystemV/EST5EDT`. */
function offsetsOfDroppedZone(timeZone: string) {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (instant: number) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
    return (sign === '-' ? -MINUTE : MINUTE) * (Number(hours) * 60 + Number(minutes));
  };
}

function offsetsOf(name: string): (instant: number) => number {
  const zone = moment.tz.zone(name);
  if (!zone) return offsetsOfDroppedZone(name);
  return (instant) => {
    const cycles = Math.max(0, Math.ceil((instant - LISTED_UNTIL) / GREGORIAN_CYCLE_MS));
    // The library counts minutes west of Greenwich.
    return Math.round(-zone.utcOffset(instant - cycles * GREGORIAN_CYCLE_MS) * MINUTE);
  };
}

export class TimeZone {
  readonly #offsetAt: (instant: number) => number;
  readonly #byDay = new LRUCache<number, Offsets>({ max: 64, memoMethod: (day) => this.#survey(day) });

  constructor(name: string) {
    this.#offsetAt = offsetsOf(name);
  }

  /** Covers at least one day, and at most two, on each side of the instant. */
  offsetsAround(instant: number): Offsets {
    return this.#byDay.memo(Math.floor(instant / DAY));
  }

  #survey(day: number): Offsets {
    let low = (day - 1) * DAY;
    let high = (day + 2) * DAY;
    const before = this.#offsetAt(low);
    const after = this.#offsetAt(high);
    if (before === after) return { before, after, at: null };

    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#offsetAt(middle) === before) low = middle;
      else high = middle;
    }
    return { before, after, at: high };
  }
}
