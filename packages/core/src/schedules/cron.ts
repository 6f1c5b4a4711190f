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

/** One spelling for each expression, in the letter case that cron-parser insists on. */
function forParser(expression: string): string {
  return expression.startsWith('@') ? expression.toLowerCase() : expression.toUpperCase();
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
  return undefined;
}

/** Why an expression, with single spaces between its fields, cannot be scheduled. */
export function cronProblem(expression: string): string | undefined {
  const problem = shapeProblem(expression);
  if (problem) return problem;

  try {
    return parse(expression, CALENDAR_CYCLE).hasNext() ? undefined : NEVER_FIRES;
  } catch (error) {
    if (expression.startsWith('@')) return 'Unknown cron shorthand; use @hourly, @daily, @weekly, @monthly or @yearly';
    // cron-parser has no error types, and refuses some impossible dates itself.
    const { message } = error as Error;
    return message.includes('explicit day of month') ? NEVER_FIRES : `Invalid cron expression: ${message}`;
  }
}
