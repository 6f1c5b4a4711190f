import fc from 'fast-check';

// A second calendar that shares nothing with the real one: it watches a wall clock, minute by minute.

export const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;

const range = (from, to, step = 1) =>
  Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, i) => from + i * step);

/** A field as text beside the values that it stands for, so that the oracle needs no parser. */
function field(min, max, likely = range(min, max)) {
  const value = fc.oneof(fc.constantFrom(...likely), fc.integer({ min, max }));
  return fc.oneof(
    fc.constant({ text: '*', values: range(min, max) }),
    fc.uniqueArray(value, { minLength: 1, maxLength: 3 }).map((values) => ({ text: values.join(','), values })),
    fc.tuple(value, value).map(([a, b]) => {
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      return { text: `${low}-${high}`, values: range(low, high) };
    }),
    fc.integer({ min: 2, max }).map((step) => ({ text: `*/${step}`, values: range(min, max, step) })),
  );
}

const mostlyAny = (min, max) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant({ text: '*', values: range(min, max) }) }, field(min, max));

export const cronFields = fc.record({
  minute: field(0, 59, [0, 15, 30, 45]),
  hour: field(0, 23, [23, 0, 1, 2, 3]),
  day: mostlyAny(1, 31),
  weekday: mostlyAny(0, 6),
});

export const cronText = ({ minute, hour, day, weekday }) => `${minute.text} ${hour.text} ${day.text} * ${weekday.text}`;

function matches({ minute, hour, day, weekday }, wall) {
  const date = new Date(wall);
  if (!minute.values.includes(date.getUTCMinutes()) || !hour.values.includes(date.getUTCHours())) return false;
  const onDay = day.values.includes(date.getUTCDate());
  const onWeekday = weekday.values.includes(date.getUTCDay());
  return day.text === '*' || weekday.text === '*' ? onDay && onWeekday : onDay || onWeekday;
}

/** What a clock in the zone shows at each minute of a stretch of days. */
export function watchClock(timeZone, start, days) {
  const clock = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return range(start, start + days * DAY, MINUTE).map((instant) => ({
    instant,
    wall: Date.parse(`${clock.format(instant).replace(' ', 'T')}Z`),
  }));
}

export function oracleRuns(fields, readings) {
  const namesHours = fields.hour.values.length < 24;
  const runs = new Set<number>();
  let latestShown = readings[0].wall - MINUTE;

  for (const { instant, wall } of readings) {
    const shownBefore = wall <= latestShown;
    if (matches(fields, wall) && !(namesHours && shownBefore)) runs.add(instant);

    const firstSkipped = latestShown + MINUTE;
    for (let skipped = firstSkipped; namesHours && skipped < wall; skipped += MINUTE) {
      if (matches(fields, skipped)) runs.add(instant + (skipped - firstSkipped));
    }
    latestShown = Math.max(latestShown, wall);
  }
  return [...runs].toSorted((a, b) => a - b);
}
