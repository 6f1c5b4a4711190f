import type { Command } from 'commander';
import { define, option } from './define.ts';
import { CommandError } from './failure.ts';
import type { ForwardFlags } from './forward/forwarder.ts';
import type { ListenFlags } from './listener.ts';
import { integer, pastTime } from './values.ts';

export function addListen(program: Command): void {
  define<ListenFlags & Partial<ForwardFlags>>(program, {
    usage: 'listen',
    description: 'Receive deliveries on loopback and print them, or bring copies of events to a local URL',
    options: [
      option('-p, --port <port>', '0 takes any free one', integer).default(9000),
      option('--status <status>', 'What to answer, to try out retries', integer).default(200),
      option('--secret <secrets>', 'Verify with these, in a comma list, and do not ask the server for them'),
      option('--no-verify', 'Take everything, and do not ask the server for its secrets').conflicts('secret'),
      option('-v, --verbose', 'Print the headers and the whole body'),
      option(
        '--forward-to <url>',
        'Send a copy of each event to this URL. It needs the scopes payloads, read and manage',
      ).conflicts(['port', 'status', 'secret', 'verify', 'verbose']),
      option('--source <id>', "With --forward-to: this source's events, and not your own").conflicts('tenant'),
      option('--type <type>', 'With --forward-to: only of this type'),
      option('--tenant <tenant>', 'With --forward-to: only of this tenant'),
      option(
        '--since <time>',
        'With --forward-to: a time, or a duration such as 2h. By default it goes on where it stopped',
        pastTime,
      ),
    ],
    examples: ['', '--port 3000 --status 503 --verbose', '--source stripe --forward-to http://localhost:3000/webhooks'],
    async run(flags) {
      const { forwardTo, source, type, tenant, since } = flags;
      if (forwardTo !== undefined) return (await import('./forward/forwarder.ts')).forward({ ...flags, forwardTo });
      if (source ?? type ?? tenant ?? since) throw new CommandError('Give --forward-to, to say where the events go');
      return (await import('./listener.ts')).listen(flags);
    },
  });
}
