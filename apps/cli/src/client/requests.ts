import type { Command } from 'commander';
import { isAboutOne } from './bulk.ts';
import { connect } from './connection.ts';
import { define, show, subcommand } from './define.ts';
import { addDeliveryCommands } from './deliveries.ts';
import { CommandError } from './failure.ts';
import { print, toSecond, warn } from './output.ts';
import { matchOptions, readFilter } from './request-filter.ts';
import { printPayload } from './request-views.ts';
import { followRequest, tailRequests } from './tail.ts';
import { type TimingFlags, timingOptions } from './timing-options.ts';

/** A tail is left running, so it retries for about a minute while the server restarts. */
const TAIL_RETRIES = 14;

export function addRequests(program: Command): void {
  const requests = subcommand(program, 'requests', 'List, show, tail, move, cancel and replay requests');

  addDeliveryCommands(requests, 'request');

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
}
