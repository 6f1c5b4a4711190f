import { CronExpressionParser, type CronExpression } from 'cron-parser';

export type Direction = 1 | -1;

/** A cron expression on a clock that never changes. Its times are wall-clock readings, written as if they were UTC. */
export interface WallCron {
  /** True when it names no particular hours, and so follows elapsed time through a clock change. */
  readonly everyHour: boolean;
  /** The nearest match strictly after (1) or before (-1) a reading. */
  seek(wall: number, direction: Direction): number;
}

// Dates and weekdays repeat every 28 years, so an expression with no match in these has none at all.
const CALENDAR_CYCLE = { currentDate: Date.UTC(2000, 0, 1), endDate: Date.UTC(2029, 0, 1) };

const NEVER_FIRES = 'This cron expression can never fire: none of its months has such a day';

/** With seconds first. `size` is how many values a field has before it starts again. */
const FIELDS = [
  { name: 'second', label: 'second', size: 60 },
  { name: 'minute', label: 'minute', size: 60 },
  { name: 'hour', label: 'hour', size: 24 },
  { name: 'dayOfMonth', label: 'day of month', size: 31 },
  { name: 'month', label: 'month', size: 12 },
  { name: 'dayOfWeek', label: 'day of week', size: 7 },
] as const;

/** Always six. */
function fieldsOf(expression: string): string[] {
  const fields = expression.split(' ');
  return fields.length === FIELDS.length ? fields : ['0', ...fields];
}

/** cron-parser refuses a list that names a value twice, as `0,7` and `8-12,12-14` do, so it reads each item alone. */
function withoutRepeats(field: string, index: number): string {
  if (!field.includes(',') || /#|^,|,,|,$/.test(field)) return field;
  const { name } = FIELDS[index]!;
  const values = field.split(',').flatMap((item): (number | string)[] => {
    if (/^\d+$/.test(item)) return [Number(item)];
    const alone = FIELDS.map((each) => (each.name === name ? item : '1')).join(' ');
    return CronExpressionParser.parse(alone).fields[name].values;
  });
  return [...new Set(values.map((value) => (name === 'dayOfWeek' && value === 7 ? 0 : value)))].join();
}

/** One spelling for each expression, in the letter case that cron-parser insists on. */
function forParser(expression: string): string {
  if (expression.startsWith('@')) return expression.toLowerCase();
  return fieldsOf(expression.toUpperCase()).map(withoutRepeats).join(' ');
}

function parse(expression: string, range?: typeof CALENDAR_CYCLE): CronExpression {
  return CronExpressionParser.parse(forParser(expression), { tz: 'UTC', ...range });
}

export function readCron(expression: string): WallCron {
  const parsed = parse(expression);
  return {
    everyHour: parsed.fields.hour.values.length === 24,
    seek(wall, direction) {
      parsed.reset(new Date(wall));
      return (direction === 1 ? parsed.next() : parsed.prev()).getTime();
    },
  };
}

/** Expressions that would run at other times than their author expects. Only input is checked, not stored schedules. */
function meaningProblem(fields: string[]): string | undefined {
  const [, , hour, day = '', month, weekday = ''] = fields;
  if (hour === '?' || month === '?') {
    return 'A ? belongs in a day field. Six fields start with seconds here, not end with a year as on AWS: leave the year out, and give weekdays by name';
  }
  for (const [index, { label, size }] of FIELDS.entries()) {
    const step = [...fields[index]!.matchAll(/\/(\d+)/g)].map((match) => Number(match[1])).find((each) => each > size);
    if (step) {
      return `A step of ${step} does not fit the ${label} field, which starts again after ${size} values. Use an interval: {"type": "interval", "every_seconds": ...}`;
    }
  }
  const days = [day, weekday];
  if (days.every((field) => field !== '*' && field !== '?') && days.some((field) => field.startsWith('*'))) {
    return 'Both day fields are set and one starts with *, which crontab reads as "both must match" and other tools as "either". For either, write the * as a range, such as 1-31/2. For the first Sunday of a month, write SUN#1';
  }
  return undefined;
}

/** What cron-parser would accept, or refuse obscurely, though it is not what the author meant. */
function shapeProblem(expression: string): string | undefined {
  if (expression === '') return 'The cron expression is empty';
  if (/^(CRON_)?TZ=/i.test(expression)) return 'Give the time zone in "timezone", not in the cron expression';
  if (expression.startsWith('@')) return undefined;

  const fields = expression.split(' ').length;
  if (fields !== 5 && fields !== 6) {
    return `A cron expression has 5 fields, or 6 with seconds first; this one has ${fields}`;
  }
  if (/(^|[ ,])H/i.test(expression)) return 'H (a random value) is not supported in a cron expression; give a number';
  return meaningProblem(fieldsOf(expression));
}

/** Why an expression, with single spaces between its fields, cannot be scheduled. */
export function cronProblem(expression: string): string | undefined {
  const problem = shapeProblem(expression);
  if (problem) return problem;

  try {
    const parsed = parse(expression, CALENDAR_CYCLE);
    // The search is slow, and only the 30th and the 31st are missing from a month in every year.
    const mayBeMissing = parsed.fields.dayOfMonth.values.every((day) => day === 30 || day === 31);
    return !mayBeMissing || parsed.hasNext() ? undefined : NEVER_FIRES;
  } catch (error) {
    if (expression.startsWith('@')) return 'Unknown cron shorthand; use @hourly, @daily, @weekly, @monthly or @yearly';
    // cron-parser has no error types, and refuses some impossible dates itself.
    const { message } = error as Error;
    return message.includes('explicit day of month') ? NEVER_FIRES : `Invalid cron expression: ${message}`;
  }
}
