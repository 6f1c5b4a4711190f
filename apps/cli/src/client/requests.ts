import type { BulkCancelInput, BulkResult } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, type Flags, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { CommandError } from './failure.ts';
import { type ListOptions, plural, print, printList, toSecond, warn } from './output.ts';
import { headerOption, idempotencyOption } from './request-content.ts';
import { filterOptions, matchOptions, readFilter } from './request-filter.ts';
import { printDetail, printEnqueued, printPayload, REQUEST_COLUMNS } from './request-views.ts';
import { type TimingFlags, timingOptions } from './send.ts';
import { followRequest, tailRequests } from './tail.ts';
import { decimal } from './values.ts';

/** A tail is left running, so it sits out a restart of the server: about a minute. */
const TAIL_RETRIES = 14;

interface BulkFlags extends Flags {
  all?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  idempotencyKey?: string;
}

const bulkOptions = () => [
  ...filterOptions(),
  option('--all', 'Use no filter'),
  option('--dry-run', 'Only count'),
  yesOption(),
  idempotencyOption(),
];

/** Whether the command is about one request. Options that would then be ignored are refused. */
function isAboutOne(id: string | undefined, flags: BulkFlags & { rate?: number }): id is string {
  if (id === undefined) return false;
  if (Object.keys(readFilter(flags)).length === 0 && !flags.all && !flags.dryRun && flags.rate === undefined)
    return true;
  throw new CommandError('With an id, give no filter, --all, --dry-run or --rate');
}

/** Only a replay skips anything. */
type Counted = BulkResult & { skipped?: number };

async function runBulk(
  flags: BulkFlags,
  [verb, done]: [string, string],
  call: (input: BulkCancelInput, options?: { idempotencyKey?: string }) => Promise<Counted>,
): Promise<void> {
  const input = { filter: readFilter(flags), all: flags.all };
  if (Object.keys(input.filter).length === 0 && !flags.all) throw new CommandError('Give an id, a filter or --all');
  const describe = (words: string, { count, skipped }: Counted) =>
    `${words} ${plural(count, 'request')}${skipped ? `, skipping ${plural(skipped, 'request')} that had been replayed before` : ''}`;
  const report = (result: Counted, words: string) => show(flags, result, () => print(describe(words, result)));
  if (flags.dryRun || !flags.yes) {
    const counted = await call({ ...input, dry_run: true });
    if (flags.dryRun) return report(counted, `Would ${verb.toLowerCase()}`);
    if (counted.count === 0) return report({ ...counted, dry_run: false }, done);
    await confirm(flags, describe(verb, counted));
  }
  report(await call(input, { idempotencyKey: flags.idempotencyKey }), done);
}

export function addRequests(program: Command): void {
  const requests = subcommand(program, 'requests', 'List, show, tail, move, cancel and replay requests');

  define<ListOptions>(requests, {
    usage: 'list',
    description: 'List requests, newest first',
    options: [...filterOptions(), ...listOptions()],
    examples: ['--status failed --completed-after 1h', '--metadata order=42 --all --json'],
    run: (flags) =>
      printList(flags, (paging) => connect(flags).requests.list({ ...readFilter(flags), ...paging }), REQUEST_COLUMNS),
  });

  define(requests, {
    usage: 'show <id>',
    description: 'Show a request, a callback or a QStash message with its attempts',
    examples: ['req_...', 'msg_...'],
    run: async (flags, id) => show(flags, await connect(flags).deliveries.get(id), printDetail),
  });

  define(requests, {
    usage: 'payload <id>',
    description: "Print a request's body. The key needs the scope payloads",
    examples: ['req_...', 'req_... > body.bin'],
    run: async (flags, id) => show(flags, await connect(flags).requests.payload(id), printPayload),
  });

  define(requests, {
    usage: 'response <id>',
    description: 'Print the body of the last response to a request that was sent with --keep-response',
    examples: ['req_...', 'req_... --json | jq .headers'],
    async run(flags, id) {
      const response = await connect(flags).requests.response(id);
      show(flags, response, printPayload);
      if (response.truncated) warn('The body is incomplete: it was longer than 64 KB, or broke off');
    },
  });

  define(requests, {
    usage: 'tail [id]',
    description: 'Print requests as they are accepted and as they finish, or follow one to its end',
    options: matchOptions(),
    examples: ['--status failed', 'req_...'],
    run(flags, id?: string) {
      const client = connect(flags, TAIL_RETRIES);
      return isAboutOne(id, flags) ? followRequest(client, id, flags) : tailRequests(client, readFilter(flags), flags);
    },
  });

  define<TimingFlags>(requests, {
    usage: 'move <id>',
    description: 'Move a waiting request to another time',
    options: timingOptions(),
    examples: ['req_... --delay 30d', 'req_... --at 2030-01-31T09:00:00+01:00'],
    async run(flags, id) {
      if ((flags.delay ?? flags.at) === undefined) throw new CommandError('Give --delay or --at');
      const moved = await connect(flags).requests.move(id, { delay: flags.delay, scheduled_at: flags.at });
      show(flags, moved, () => print(`${id} moved to ${toSecond(moved.scheduled_at)}`));
    },
  });

  define<BulkFlags>(requests, {
    usage: 'cancel [id]',
    description: 'Cancel one request, or all that match a filter',
    options: bulkOptions(),
    examples: ['req_...', '--queue newsletter --dry-run', '--metadata user=42 --yes'],
    async run(flags, id?: string) {
      const api = connect(flags).requests;
      if (!isAboutOne(id, flags)) return runBulk(flags, ['Cancel', 'Cancelled'], (...call) => api.cancelMany(...call));
      show(flags, await api.cancel(id), ({ status }) =>
        print(status === 'delivering' ? `${id} is being delivered, and will not be retried` : `${id} ${status}`),
      );
    },
  });

  define<BulkFlags & { to?: string; header?: Record<string, string>; rate?: number }>(requests, {
    usage: 'replay [id]',
    description: 'Send one finished request again, or all failed ones that match a filter',
    options: [
      option('--to <url>', 'With an id: send it to this URL instead'),
      headerOption('A header to add or replace'),
      option('--rate <per-second>', 'With a filter: spread the replays over time', decimal),
      ...bulkOptions(),
    ],
    examples: ['req_...', '--completed-after 1h', '--host api.example.com -H "Authorization: Bearer new" --rate 20'],
    async run(flags, id?: string) {
      const api = connect(flags).requests;
      const { to: url, header: headers, rate: rate_per_second, idempotencyKey } = flags;
      if (isAboutOne(id, flags))
        return show(flags, await api.replay(id, { url, headers }, { idempotencyKey }), printEnqueued);
      if (url !== undefined) throw new CommandError('--to needs an id');
      await runBulk(flags, ['Replay', 'Replayed'], (input, options) =>
        api.replayMany({ ...input, headers, rate_per_second }, options),
      );
    },
  });
}
