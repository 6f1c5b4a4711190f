// Schemas for the fields that many inputs and responses share.
import { z } from 'zod';
import { KB } from './bytes.ts';
import { ExactNumber, stringifyJson } from './json.ts';
import { DAY, parseDuration, parseInstant } from './time.ts';

export const MAX_DELAY_MS = 3653 * DAY;

export const UNSTORABLE = 'Must not hold a NUL character or half of a surrogate pair';

/** Postgres cannot store a NUL or half of a surrogate pair, in text or in jsonb. */
export const isStorable = (value: string) => !value.includes('\0') && !/\p{Surrogate}/u.test(value);

export const text = (maxBytes: number) =>
  z
    .string()
    .min(1, 'Must not be empty')
    .refine((value) => Buffer.byteLength(value) <= maxBytes, `At most ${maxBytes} bytes`)
    .refine(isStorable, UNSTORABLE);

export const integer = (min: number, max: number) => {
  const error = `Must be a whole number from ${min} to ${max}`;
  return z.int({ error }).min(min, error).max(max, error);
};

/** A whole number in a query string or a header. */
export const integerText = (min: number, max: number) =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value),
    integer(min, max),
  );

/** One of some words, in any letter case. */
export const word = <const Words extends readonly [string, ...string[]]>(words: Words) =>
  z.preprocess(
    (value: Words[number]) =>
      words.find((each) => typeof value === 'string' && each.toLowerCase() === value.trim().toLowerCase()) ?? value,
    z.enum(words, { error: `Must be one of ${words.join(', ')}` }),
  );

export const key = text(512);
export const searchText = z
  .string()
  .trim()
  .pipe(key.or(z.literal('')));
export const idempotencyKey = key.describe('For 24 hours, a repeat creates nothing and gets the first id');
export const priority = integer(-1_000_000_000, 1_000_000_000);
export const maxAttempts = integer(1, 50);
export const timeoutSeconds = integer(1, 900);

export const backoff = z
  .strictObject({ initial_ms: integer(1, 7 * DAY).nullish(), max_ms: integer(1, 7 * DAY).nullish() })
  .describe('The wait after attempt n is min(max_ms, initial_ms * 4^(n-1)), times a random 0.5 to 1')
  .meta({ model: 'Backoff' });

/** The engine's own queues have a slash in their names, so that no caller can name one. */
export const queueName = text(128).regex(
  /^(?!\.\.?$)[^\p{Cc}/]*$/u,
  'Must not be a dot or hold a slash or a control character',
);

const DURATION = 'Must be a number of seconds or text such as 500ms, 90s, 1h30m or 7d';

/** Parsed to milliseconds. */
export const duration = z
  .union([z.number(), z.string()], { error: DURATION })
  .transform((input, context) => {
    const milliseconds = parseDuration(input);
    if (milliseconds === undefined) context.addIssue(DURATION);
    else if (milliseconds > MAX_DELAY_MS) context.addIssue('At most 10 years');
    return milliseconds ?? z.NEVER;
  })
  .describe('Seconds, or text such as 500ms, 90s, 1h30m or 7d');

export const instant = z
  .string()
  .transform((input, context) => {
    const parsed = parseInstant(input);
    if ('at' in parsed) return parsed;
    context.addIssue(parsed.problem);
    return z.NEVER;
  })
  .meta({ description: 'RFC 3339, with an offset', format: 'date-time' });

/** An instant in a query string, where an unescaped `+` has become a space. */
export const instantText = z.preprocess(
  (value: string) =>
    typeof value === 'string' ? value.replace(/(:\d\d(?:[.,]\d+)? ?) (\d\d(?::?\d\d)?)(?=\[|$)/, '$1+$2') : value,
  instant,
);

function jsonbProblem(value: unknown): string | undefined {
  if (typeof value === 'string') return isStorable(value) ? undefined : UNSTORABLE;
  if (value instanceof ExactNumber)
    return /e[+-]?0*[1-9]\d\d/i.test(value.toString()) ? 'A number is out of range' : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [name, member] of Object.entries(value)) {
    const problem = jsonbProblem(name) ?? jsonbProblem(member);
    if (problem) return problem;
  }
  return undefined;
}

/** A JSON object that Postgres can keep as jsonb. It passes through untouched, whatever its keys are called. */
export const jsonObject = (maxBytes: number) =>
  z
    .unknown()
    .superRefine((value, context) => {
      const isObject = typeof value === 'object' && !Array.isArray(value) && !(value instanceof ExactNumber);
      if (!isObject || value === null) {
        return context.addIssue({ code: 'invalid_type', expected: 'object', message: 'Must be a JSON object' });
      }
      if (Buffer.byteLength(stringifyJson(value)) > maxBytes) return context.addIssue(`At most ${maxBytes / KB} KB`);
      const problem = jsonbProblem(value);
      if (problem) context.addIssue(problem);
    })
    .meta({ type: 'object' }) as z.ZodType<Record<string, unknown>, Record<string, unknown>>;

/** A list of 1 to `max` items. Its size is checked first, so that an oversized one is refused before its items are read. */
export const boundedList = <Item extends z.ZodType>(item: Item, max: number, problem: string) =>
  z.preprocess((items: z.input<Item>[], context) => {
    if (Array.isArray(items) && items.length > max) context.addIssue(problem);
    return items;
  }, z.array(item).min(1, problem).max(max));

export const timestamp = z.iso.datetime({ offset: true });
