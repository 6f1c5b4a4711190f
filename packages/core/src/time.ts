export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Unix milliseconds by the database's clock, the only one that decides when work is due. */
export interface Clock {
  /** The database's clock has reached this time. */
  now(): number;
  /** The database's clock has not passed this time. Delays count from it, so that none ends early. */
  latest(): number;
}

/** The two bounds of a `Clock` at one moment. */
export type ClockReading = Record<keyof Clock, number>;

export const readClock = (clock: Clock): ClockReading => ({ now: clock.now(), latest: clock.latest() });

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w) ?/gy;

/** Milliseconds in a number of seconds or in text such as `1h30m`; undefined when it is neither. */
export function parseDuration(input: number | string): number | undefined {
  const text = String(input).trim().toLowerCase();
  if (typeof input === 'number' || /^\d+(\.\d+)?$/.test(text)) {
    return Number(text) >= 0 ? Math.round(Number(text) * SECOND) : undefined;
  }
  let total = 0;
  let read = 0;
  for (const [part, amount, unit] of text.slice(0, 100).matchAll(DURATION_PART)) {
    total += Number(amount) * UNITS[unit!]!;
    read += part.length;
  }
  return read > 0 && read === text.length ? Math.round(total) : undefined;
}

/** A moment, and its RFC 3339 spelling in the caller's offset. */
export interface Instant {
  at: number;
  text: string;
  offsetMinutes: number;
}

// RFC 3339, and what Java, Postgres, Ruby and ISO 8601 make of it. The offset decides, whatever zone is named after it.
const DATE_AND_TIME = /(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?/;
const OFFSET = / ?(Z|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)/;
const SUFFIXES = /(?:\[[\w!=/:+-]+\]){0,4}/;
const INSTANT = new RegExp(`^${DATE_AND_TIME.source}(?:${OFFSET.source})?${SUFFIXES.source}$`);

export function parseInstant(input: string): Instant | { problem: string } {
  const [, date, minute, second = '00', fraction = '', offset, sign, hours = '00', minutes = '00'] =
    INSTANT.exec(input.trim().toUpperCase()) ?? [];
  if (!date) return { problem: 'Must be an RFC 3339 time with an offset, such as 2030-01-31T09:00:00Z' };
  if (!offset) return { problem: 'The time has no offset: add Z or one such as +02:00' };
  const local = `${date}T${minute}:${second}`;
  const wallClock = Date.parse(`${local}Z`);
  if (Number.isNaN(wallClock) || !iso(wallClock).startsWith(date) || date < '0002') {
    return { problem: 'There is no such date or time' };
  }
  const offsetMinutes = (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  // Rounded up, so that a time finer than a millisecond is never met early.
  const milliseconds = Math.ceil(Number(fraction.padEnd(9, '0')) / 1e6);
  const text = local + (fraction && `.${fraction}`) + (sign ? `${sign}${hours}:${minutes}` : 'Z');
  return { at: wallClock + milliseconds - offsetMinutes * MINUTE, text, offsetMinutes };
}

/** The same instant, or `now` in its offset when it has passed. */
export function notBefore(instant: Instant, now: number): Instant {
  if (instant.at >= now) return instant;
  const offset = instant.text.endsWith('Z') ? 'Z' : instant.text.slice(-6);
  return { ...instant, at: now, text: iso(now + instant.offsetMinutes * MINUTE).replace('Z', offset) };
}

export const iso = (at: number | Date) => new Date(at).toISOString();

export const isoOrNull = (at: number | Date | null | undefined) => (at == null ? null : iso(at));

export const dateOrNull = (at: number | string | null | undefined) => (at == null ? null : new Date(at));

export function utcMonth(at: number): { start: number; end: number } {
  const date = new Date(at);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
}
