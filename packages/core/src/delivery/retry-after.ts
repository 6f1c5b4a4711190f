import { DAY, SECOND } from '../time.ts';

const MAX_RETRY_AFTER_MS = DAY;
const MAX_RAW_LENGTH = 128;

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const TIME = String.raw`(?<time>(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)`;

// Date.parse is no use here: it accepts -5 and 1.5, and reads the last form in the host's time zone.
const HTTP_DATES = [
  String.raw`[a-z]{3}, (?<day>\d\d?) (?<month>[a-z]{3}) (?<year>\d{4}) ${TIME} (?:GMT|UTC|\+0000)`,
  String.raw`[a-z]{6,9}, (?<day>\d\d)-(?<month>[a-z]{3})-(?<year>\d\d) ${TIME} GMT`,
  String.raw`[a-z]{3} (?<month>[a-z]{3})  ?(?<day>\d\d?) ${TIME} (?<year>\d{4})`,
].map((form) => new RegExp(`^${form}$`, 'i'));

/** RFC 9110: a two-digit year more than 50 years ahead lies in the past. */
function fullYear(digits: string, now: number): number {
  if (digits.length === 4) return Number(digits);
  const latest = new Date(now).getUTCFullYear() + 50;
  return latest - ((latest - Number(digits)) % 100);
}

function parseHttpDate(text: string, now: number): number | undefined {
  const parts = HTTP_DATES.map((form) => form.exec(text)?.groups).find(Boolean);
  const month = MONTHS.indexOf(parts?.month?.toLowerCase() ?? '');
  if (!parts || month === -1) return undefined;
  const at = new Date(
    Date.UTC(fullYear(parts.year!, now), month, Number(parts.day), ...parts.time!.split(':').map(Number)),
  );
  return at.getUTCDate() === Number(parts.day) ? at.getTime() : undefined;
}

function delayOf(text: string, now: number): number | undefined {
  // The standard has only whole seconds, but servers that compute the wait often print a fraction.
  if (/^\d+(\.\d+)?$/.test(text)) return Math.round(Number(text) * SECOND);
  const at = parseHttpDate(text, now);
  return at === undefined ? undefined : Math.max(0, Math.ceil(at - now));
}

export const isRetryAfter = (header: string | undefined) =>
  header !== undefined && delayOf(header.trim(), 0) !== undefined;

export interface RetryAfter {
  retry_after_raw: string | null;
  retry_after_truncated: boolean;
  retry_after_escaped: boolean;
  retry_after_status: 'valid' | 'invalid' | 'capped' | null;
  retry_after_delay_ms: number | null;
}

function statusOf(delay: number | undefined): RetryAfter['retry_after_status'] {
  if (delay === undefined) return 'invalid';
  return delay > MAX_RETRY_AFTER_MS ? 'capped' : 'valid';
}

export function readRetryAfter(header: string | undefined, now: number): RetryAfter {
  const kept = header?.slice(0, MAX_RAW_LENGTH);
  const raw = kept?.replace(/[^ -~]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);
  const delay = header === undefined ? undefined : delayOf(header.trim(), now);
  return {
    retry_after_raw: raw ?? null,
    retry_after_truncated: kept !== header,
    retry_after_escaped: raw !== kept,
    retry_after_status: header === undefined ? null : statusOf(delay),
    retry_after_delay_ms: delay === undefined ? null : Math.min(delay, MAX_RETRY_AFTER_MS),
  };
}
