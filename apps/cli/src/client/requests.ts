import type { DeliveryKind, ReplayableKind } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { type BulkFlags, bulkOptions, isAboutOne, runBulk } from './bulk.ts';
import { connect } from './connection.ts';
import { define, listOptions, option, show, subcommand } from './define.ts';
import { CommandError } from './failure.ts';
import { type ListOptions, print, printList, toSecond, warn } from './output.ts';
import { headerOption } from './request-content.ts';
import { filterOptions, matchOptions, readFilter } from './request-filter.ts';
import { printDetail, printEnqueued, printPayload, REQUEST_COLUMNS } from './request-views.ts';
import { followRequest, tailRequests } from './tail.ts';
import { type TimingFlags, timingOptions } from './timing-options.ts';
import { decimal } from './values.ts';

/** A tail is left running, so it retries for about a minute while the server restarts. */
const TAIL_RETRIES = 14;

type KindFlags = { kind?: ReplayableKind };

const kindOption = (description = 'request (the default), callback, message or message_callback') =>
  option('--kind <kind>', description, (text) => text.trim().toLowerCase());

const nounOf = ({ kind = 'request' }: KindFlags) => kind.replace('_', ' ');

export function addRequests(program: Command): void {
  const requests = subcommand(
    program,
    'requests',
    'List, show, tail, move, cancel and replay requests, callbacks and QStash messages',
  );

  define<ListOptions & { kind?: DeliveryKind | 'any' }>(requests, {
    usage: 'list',
    description: 'List requests, newest first',
    options: [
      kindOption('In place of requests: callback, message, message_callback, job or any'),
      ...filterOptions(),
      ...listOptions(),
    ],
    examples: [
      '--status failed --completed-after 1h',
      '--metadata order=42 --all --json',
      '--kind callback --status failed',
    ],
    run(flags) {
      const [client, filter, { kind }] = [connect(flags), readFilter(flags), flags];
      if (!kind) return printList(flags, (paging) => client.requests.list({ ...filter, ...paging }), REQUEST_COLUMNS);
      const ofKind = { ...filter, kind: kind === 'any' ? undefined : kind };
      return printList(flags, (paging) => client.deliveries.list({ ...ofKind, ...paging }), REQUEST_COLUMNS);
    },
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
      const filter = readFilter(flags);
      return isAboutOne(id, flags, filter) ? followRequest(client, id, flags) : tailRequests(client, filter, flags);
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

  define<BulkFlags & KindFlags>(requests, {
    usage: 'cancel [id]',
    description: 'Cancel one request, callback or message, or all that match a filter',
    options: bulkOptions([kindOption(), ...filterOptions()]),
    examples: ['req_...', '--queue newsletter --dry-run', '--metadata user=42 --yes'],
    async run(flags, id?: string) {
      const [api, filter, kind] = [connect(flags).deliveries, readFilter(flags), flags.kind ?? 'request'];
      const wording = { verb: 'Cancel', done: 'Cancelled', noun: nounOf(flags) };
      if (!isAboutOne(id, flags, filter))
        return runBulk(flags, filter, wording, (input, options) => api.cancelMany({ ...input, kind }, options));
      show(flags, await api.cancel(id), ({ status }) =>
        print(status === 'delivering' ? `${id} is being delivered, and will not be retried` : `${id} ${status}`),
      );
    },
  });

  define<BulkFlags & KindFlags & { to?: string; header?: Record<string, string> }>(requests, {
    usage: 'replay [id]',
    description: 'Send one finished request, callback or message again, or all failed ones that match a filter',
    options: [
      option('--to <url>', 'With an id: send it to this URL instead'),
      headerOption('A header to add or replace'),
      option('--rate <per-second>', 'With a filter: spread the replays over time', decimal),
      ...bulkOptions([kindOption(), ...filterOptions()]),
    ],
    examples: ['req_...', '--completed-after 1h', '--host api.example.com -H "Authorization: Bearer new" --rate 20'],
    async run(flags, id?: string) {
      const [api, filter, kind] = [connect(flags).deliveries, readFilter(flags), flags.kind ?? 'request'];
      const { to: url, header: headers, rate: rate_per_second, idempotencyKey } = flags;
      if (isAboutOne(id, flags, filter))
        return show(flags, await api.replay(id, { url, headers }, { idempotencyKey }), printEnqueued);
      if (url !== undefined) throw new CommandError('--to needs an id');
      const wording = {
        verb: 'Replay',
        done: 'Replayed',
        noun: nounOf(flags),
        whySkipped: 'that had been replayed before',
      };
      await runBulk(flags, filter, wording, (input, options) =>
        api.replayMany({ ...input, kind, headers, rate_per_second }, options),
      );
    },
  });
}
