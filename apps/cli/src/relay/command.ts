import { DEFAULT_OUTBOX_TABLE, outboxTableSql } from '@sendwell/sdk/outbox';
import type { Command } from 'commander';
import { define, option } from '../client/define.ts';
import { runUntilSignal } from '../server/until-signal.ts';
import type { RelayFlags } from './start.ts';

export function addRelay(program: Command): void {
  define<RelayFlags & { printTable?: boolean }>(program, {
    usage: 'relay',
    description: 'Move requests from the outbox table in your own Postgres to Sendwell, each once',
    options: [
      option('--from <url>', "Your application's database, with ?schema= if need be. Default SENDWELL_OUTBOX_URL"),
      option('--table <name>', 'The outbox table, as name or schema.name').default(DEFAULT_OUTBOX_TABLE),
      option('--print-table', 'Print the SQL that creates the table, and exit'),
    ],
    examples: ['--print-table', '--from postgres://app@localhost/shop'],
    async run(flags) {
      if (flags.printTable) return console.log(`${outboxTableSql(flags)};`);
      await runUntilSignal(async () => (await import('./start.ts')).startRelay(flags, process.env));
    },
  });
}
