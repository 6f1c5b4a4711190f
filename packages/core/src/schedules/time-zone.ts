import { LRUCache } from 'lru-cache';
import { DAY } from '../time.ts';

/** A zone's offsets from UTC, in milliseconds, over a few days. They differ only if the clocks change, `at` an instant. */
export interface Offsets {
  before: number;
  after: number;
  at: number | null;
}

// Intl also takes abbreviations that are not zones, and guesses: to it, BST is Bangladesh.
const ABBREVIATION = /^(?!UTC|UCT|GMT|CET|EET|MET|WET|EST|MST|HST|PRC|ROC|ROK)[A-Z]{3}$/i;

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
}

/** The IANA name with its letter case mended, or undefined if there is no such zone. */
export function resolveTimeZone(name: string): string | undefined {
  // Only some Node versions take a bare offset, and every deliverer must be able to read what is stored.
  if (!/^[a-z]/i.test(name) || ABBREVIATION.test(name)) return undefined;
  try {
    const resolved = offsetFormat(name).resolvedOptions().timeZone;
    // Intl answers with older aliases, such as Asia/Calcutta, which the caller would not recognise.
    return resolved.toLowerCase() === name.toLowerCase() ? resolved : name;
  } catch {
    return undefined;
  }
}

export class TimeZone {
  readonly #format: Intl.DateTimeFormat;
  readonly #byDay = new LRUCache<number, Offsets>({ max: 64, memoMethod: (day) => this.#survey(day) });

  constructor(name: string) {
    this.#format = offsetFormat(name);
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

  #offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(this.#format.format(instant)) ?? [];
    return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  }
}
