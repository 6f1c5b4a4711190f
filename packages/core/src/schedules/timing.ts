import { z } from 'zod';
import { integer, MAX_DELAY_MS } from '../fields.ts';
import { cronProblem } from './cron.ts';
import { resolveTimeZone } from './time-zone.ts';

const expression = z
  .string()
  .max(256)
  .overwrite((text) => text.trim().replace(/\s+/g, ' '))
  .superRefine((text, context) => {
    const message = cronProblem(text);
    if (message) context.addIssue({ code: 'custom', message });
  });

const timezone = z
  .string()
  .trim()
  .max(64)
  .nullish()
  .transform((name, context) => {
    const resolved = name == null ? 'UTC' : resolveTimeZone(name);
    if (resolved) return resolved;
    context.addIssue({ code: 'custom', message: 'Unknown time zone; use an IANA name such as Europe/Berlin' });
    return z.NEVER;
  });

export const timingSchema = z
  .discriminatedUnion(
    'type',
    [
      z.strictObject({ type: z.literal('cron'), expression, timezone }),
      z.strictObject({ type: z.literal('interval'), every_seconds: integer(1, MAX_DELAY_MS / 1000) }),
    ],
    { error: 'Timing is an object whose "type" is "cron" or "interval"' },
  )
  .meta({ model: 'Timing' });

export type Timing = z.output<typeof timingSchema>;

export function sameTiming(a: Timing, b: Timing): boolean {
  const spell = (timing: Timing) =>
    timing.type === 'cron' ? `${timing.expression} ${timing.timezone}`.toLowerCase() : timing.every_seconds;
  return spell(a) === spell(b);
}
