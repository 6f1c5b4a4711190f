const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export const count = (value: number) => value.toLocaleString('en-US');

export const compact = (value: number) =>
  value.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 1 });

export const plural = (value: number, noun: string) =>
  `${count(value)} ${value === 1 ? noun : `${noun.replace(/ry$/, 'rie')}s`}`;

/** In its largest unit, with one decimal below 10. */
export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? ['ms', 1];
  const value = ms / size;
  return `${count(value < 10 ? Math.round(value * 10) / 10 : Math.round(value))} ${unit}`;
}

/** Exactly, in the largest unit that divides it. */
export function period(seconds: number): string {
  const [unit, size] = UNITS.find(([, each]) => (seconds * 1000) % each === 0) ?? ['s', 1000];
  return `${(seconds * 1000) / size} ${unit}`;
}

export function relative(at: number, now: number): string {
  const distance = Math.abs(at - now);
  const [unit, size] = UNITS.find(([, each]) => distance >= each * 0.99) ?? [];
  if (!size) return 'just now';
  // Half an hour or half a day is too much to round away.
  const text = size >= 3_600_000 ? duration(Math.max(distance, size)) : `${count(Math.round(distance / size))} ${unit}`;
  return at > now ? `in ${text}` : `${text} ago`;
}

/** The server may know a zone that is newer than the browser. `Intl.supportedValuesOf` would leave out aliases. */
function knownZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat('en-GB', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return 'UTC';
  }
}

/** In the reader's zone, unless another is given. */
export const moment = (at: string | number, timeZone?: string) =>
  new Date(at).toLocaleString('en-GB', {
    day: 'numeric',
    month: 'short',
    year: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    timeZoneName: 'short',
    timeZone: timeZone && knownZone(timeZone),
  });

/** Rounded down, so that anything short of all never shows as 100%. */
export const percent = (part: number, whole: number) => `${Math.floor((part * 1000) / whole) / 10}%`;

export const withoutHttps = (url: string) => url.replace(/^https:\/\//, '');

export const sentence = (code: string) => code.replace(/[-_]/g, ' ').replace(/^./, (letter) => letter.toUpperCase());
