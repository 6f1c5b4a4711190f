import type { Command } from 'commander';
import { define, option } from './define.ts';
import type { ListenFlags } from './listener.ts';
import { integer } from './values.ts';

export function addListen(program: Command): void {
  define<ListenFlags>(program, {
    usage: 'listen',
    description: 'Receive deliveries on loopback, verify them and print them',
    options: [
      option('-p, --port <port>', '0 takes any free one', integer).default(9000),
      option('--status <status>', 'What to answer, to try out retries', integer).default(200),
      option('--secret <secrets>', 'Verify with these, in a comma list, and do not ask the server for them'),
      option('--no-verify', 'Take everything, and do not ask the server for its secrets').conflicts('secret'),
      option('-v, --verbose', 'Print the headers and the whole body'),
    ],
    examples: ['', '--port 3000 --status 503 --verbose'],
    run: async (flags) => (await import('./listener.ts')).listen(flags),
  });
}
