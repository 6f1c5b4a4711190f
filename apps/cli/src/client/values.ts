// Parsers of option values. The server checks ranges and names.
import { iso, parseDuration, SECOND } from '@sendwell/core/time';
import { InvalidArgumentError } from 'commander';

function refuse(expected: string): never {
  throw new InvalidArgumentError(`It must be ${expected}.`);
}

export const integer = (text: string) => (/^-?\d{1,15}$/.test(text.trim()) ? Number(text) : refuse('a whole number'));

export const positiveInteger = (text: string) => (integer(text) > 0 ? Number(text) : refuse('1 or more'));

export const decimal = (text: string) => (/^\d*\.?\d+$/.test(text.trim()) ? Number(text) : refuse('a number'));

export const milliseconds = (text: string) => parseDuration(text) ?? refuse('a duration, such as 90s, 1h30m or 7d');

export const seconds = (text: string) => milliseconds(text) / SECOND;

/** Commander treats a parser's null as no value, so `none` stays a word until `cleared` turns it into null. */
export const orNone =
  <Value>(read: (text: string) => Value) =>
  (text: string) =>
    text.trim().toLowerCase() === 'none' ? 'none' : read(text);

export const cleared = <Value>(value: Value | 'none' | undefined) => (value === 'none' ? null : value);

/** A duration with a unit counts from now. Anything else is left for the server to read as a time. */
function timeOrDuration(text: string, direction: 1 | -1): string {
  const duration = /[a-z]/i.test(text) ? parseDuration(text) : undefined;
  return duration === undefined ? text : iso(Math.max(0, Date.now() + direction * duration));
}

export const pastTime = (text: string) => timeOrDuration(text.replace(/\s+ago$/i, ''), -1);

export const futureTime = (text: string) => timeOrDuration(text, 1);

export function rate(text: string): { limit: number; period_seconds: number } {
  const [, limit, period] = /^(\d+)\/(.+)$/.exec(text.trim()) ?? refuse('a count and a period, such as 100/s or 5/10m');
  return { limit: Number(limit), period_seconds: seconds(/^\d/.test(period!) ? period! : `1${period}`) };
}

/** For an option that may be repeated, each time with a name and a value. */
const pairs =
  (separator: string, form: string, tidy: (value: string) => string) =>
  (text: string, earlier: Record<string, string> = {}): Record<string, string> => {
    const at = text.indexOf(separator);
    const name = at > 0 ? text.slice(0, at).trim() : refuse(form);
    if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`${name} is given twice.`);
    return { ...earlier, [name]: tidy(text.slice(at + 1)) };
  };

export const headerPairs = pairs(':', '"Name: value"', (value) => value.trim());

export const keyValuePairs = pairs('=', 'key=value', (value) => value);

export const commaList = (text: string) => text.split(/[,\s]+/).filter(Boolean);
