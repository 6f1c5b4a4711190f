import type { MissedRuns, Overlap, SchedulePatch, ScheduleSummary, Timing } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { CommandError } from './failure.ts';
import { type Columns, type ListOptions, plural, print, printList, toSecond } from './output.ts';
import { type ContentFlags, contentOptions, readContent } from './request-content.ts';
import { printEnqueued } from './request-views.ts';
import { importSchedules } from './schedule-import.ts';
import { cleared, integer, orNone, seconds } from './values.ts';

interface RecurrenceFlags {
  cron?: string;
  timezone?: string;
  every?: number;
}

interface ScheduleFlags extends RecurrenceFlags, ContentFlags {
  url?: string;
  operation?: string;
  user?: string;
  key?: string;
  expiresAfter?: string;
  clearHeaders?: boolean;
  missedRuns?: MissedRuns;
  overlap?: Overlap;
}

const recurrenceOptions = () => [
  option('--cron <expression>', '5 or 6 fields, or @daily and the like'),
  option('--timezone <zone>', 'For --cron, such as Europe/Berlin. Default UTC'),
  option('--every <duration>', 'In place of --cron, such as 30s or 6h', seconds).conflicts(['cron', 'timezone']),
];

const scheduleOptions = () => [
  ...recurrenceOptions(),
  option('--key <key>', 'Creating a schedule with an existing key updates that schedule'),
  option('--missed-runs <policy>', 'After downtime: latest (default), all or skip'),
  option('--overlap <policy>', 'While the run before is unfinished: allow (default) or skip'),
  option('--url <url>', 'Where each run is sent'),
  option(
    '--expires-after <duration>',
    'Give up a run this long after its planned time, such as 10m, or "none"',
    orNone(String),
  ),
  ...contentOptions(),
];

function readTiming({ cron, timezone, every }: RecurrenceFlags): Timing {
  if (every !== undefined) return { type: 'interval', every_seconds: every };
  if (cron === undefined) throw new CommandError('Give --cron or --every');
  return { type: 'cron', expression: cron, timezone };
}

const anyGiven = (values: object) => Object.values(values).some((value) => value !== undefined);

async function readTarget(flags: ScheduleFlags): Promise<Pick<SchedulePatch, 'request' | 'job'>> {
  const request = { url: flags.url, expires_after: cleared(flags.expiresAfter), ...(await readContent(flags)) };
  if (flags.clearHeaders) request.headers = {};
  const { operation: operation_id, user: user_id } = flags;
  if (!anyGiven([operation_id, user_id])) return anyGiven(request) ? { request } : {};
  const { body, ...others } = request;
  if (operation_id === undefined || user_id === undefined || anyGiven(others)) {
    throw new CommandError('A job takes --operation and --user, and of the request options only --data');
  }
  return { job: { operation_id, user_id, request: { body } } };
}

const readPolicies = ({ key, missedRuns, overlap }: ScheduleFlags) => ({ key, missed_runs: missedRuns, overlap });

const COLUMNS: Columns<ScheduleSummary> = {
  ID: (schedule) => schedule.id,
  NAME: (schedule) => schedule.name,
  STATUS: (schedule) => schedule.status,
  TIMING: ({ timing }) =>
    timing.type === 'cron' ? `${timing.expression} ${timing.timezone}` : `every ${timing.every_seconds}s`,
  'NEXT RUN': (schedule) => toSecond(schedule.next_run_at),
  'LAST OUTCOME': (schedule) => schedule.last_run_outcome,
  URL: (schedule) => schedule.url,
};

const printState = ({ id, status, next_run_at }: Pick<ScheduleSummary, 'id' | 'status' | 'next_run_at'>) =>
  print(`${id} ${status}${next_run_at ? `, next run at ${toSecond(next_run_at)}` : ''}`);

export function addSchedules(program: Command): void {
  const schedules = subcommand(
    program,
    'schedules',
    "Manage requests that recur. A schedule's key works in place of its id",
  );

  define<ListOptions & Partial<Pick<ScheduleSummary, 'status'>> & { key?: string; search?: string }>(schedules, {
    usage: 'list',
    description: 'List schedules, newest first',
    options: [
      option('--status <status>', 'active or paused'),
      option('--key <key>', 'With this key'),
      option('--search <text>', 'With this in the name or the key, in any letter case'),
      ...listOptions(),
    ],
    examples: ['--status paused', '--search digest'],
    run(flags) {
      const { status, key, search: q } = flags;
      return printList(flags, (paging) => connect(flags).schedules.list({ status, key, q, ...paging }), COLUMNS);
    },
  });

  define(schedules, {
    usage: 'show <id>',
    description: 'Show a schedule',
    examples: ['sch_...'],
    run: async (flags, id) => show(flags, await connect(flags).schedules.get(id)),
  });

  define<ScheduleFlags>(schedules, {
    usage: 'create <name>',
    description: 'Create a schedule',
    options: [
      ...scheduleOptions(),
      option('--operation <id>', 'In place of --url: the operation of a job'),
      option('--user <id>', 'The user that the job acts for'),
    ],
    examples: [
      'digest --cron "0 9 * * *" --timezone Europe/Berlin --url https://example.com/digest --key digest-42',
      'nightly --every 24h --operation purge --user system',
    ],
    async run(flags, name) {
      if (!anyGiven([flags.url, flags.endpoint, flags.operation]))
        throw new CommandError('Give --url, --endpoint or --operation');
      const target = await readTarget(flags);
      const schedule = { name, timing: readTiming(flags), ...target, ...readPolicies(flags) };
      show(flags, await connect(flags).schedules.create(schedule), printState);
    },
  });

  define(schedules, {
    usage: 'import <file>',
    description: 'Create or replace the schedules of a JSON Lines file, or of standard input for -. Each needs a key',
    examples: ['schedules.jsonl'],
    async run(flags, path) {
      const count = await importSchedules(connect(flags), path, flags.json);
      show(flags, { count }, () => print(`Saved ${plural(count, 'schedule')}`));
    },
  });

  define<ScheduleFlags & { name?: string }>(schedules, {
    usage: 'update <id>',
    description: 'Change what is given, and keep the rest',
    options: [
      option('--name <name>', 'A new name'),
      option('--clear-headers', 'Remove the stored headers').conflicts('header'),
      ...scheduleOptions(),
    ],
    examples: ['sch_... --timezone Asia/Tokyo', `sch_... -d '{"format":"short"}'`],
    async run(flags, id) {
      const api = connect(flags).schedules;
      const { cron, timezone, every } = flags;
      // The API replaces a timing whole, and a new expression must not move the schedule to UTC.
      const old = anyGiven([cron, timezone]) ? (await api.get(id)).timing : undefined;
      const merged =
        old?.type === 'cron' ? { cron: cron ?? old.expression, timezone: timezone ?? old.timezone } : flags;
      const timing = anyGiven([cron, timezone, every]) ? readTiming(merged) : undefined;
      const patch = { name: flags.name, timing, ...(await readTarget(flags)), ...readPolicies(flags) };
      if (!anyGiven(patch)) throw new CommandError('Give something to change');
      show(flags, await api.update(id, patch), printState);
    },
  });

  for (const [action, description] of [
    ['pause', 'Stop a schedule for now. Paused time is never caught up'],
    ['resume', 'Start a paused schedule again'],
  ] as const) {
    define(schedules, {
      usage: `${action} <id>`,
      description,
      examples: ['sch_...'],
      run: async (flags, id) => show(flags, await connect(flags).schedules[action](id), printState),
    });
  }

  define(schedules, {
    usage: 'trigger <id>',
    description: 'Run a schedule once, now',
    examples: ['sch_...'],
    run: async (flags, id) => show(flags, await connect(flags).schedules.trigger(id), printEnqueued),
  });

  define<{ yes?: boolean }>(schedules, {
    usage: 'delete <id>',
    description: 'Delete a schedule',
    options: [yesOption()],
    examples: ['sch_...', 'sch_... --yes'],
    async run(flags, id) {
      const api = connect(flags).schedules;
      // With --yes nothing is read, so a key that can only manage is enough.
      if (!flags.yes) await confirm(flags, `Delete the schedule "${(await api.get(id)).name}"`);
      show(flags, await api.delete(id), () => print(`${id} deleted`));
    },
  });

  define<RecurrenceFlags & { after?: string; count?: number }>(schedules, {
    usage: 'preview',
    description: 'Show when a timing would run',
    options: [
      ...recurrenceOptions(),
      option('--after <time>', 'An RFC 3339 time. Default now'),
      option('--count <count>', 'Default 5', integer),
    ],
    examples: ['--cron "30 2 * * *" --timezone America/New_York'],
    async run(flags) {
      const input = { timing: readTiming(flags), after: flags.after, count: flags.count };
      show(flags, await connect(flags).schedules.preview(input), ({ runs }) => print(...runs));
    },
  });
}
