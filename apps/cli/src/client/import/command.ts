import type { Command } from 'commander';
import { define, option } from '../define.ts';
import type { ImportFlags } from './run.ts';

export function addImport(program: Command): void {
  define<ImportFlags>(program, {
    usage: 'import <file>',
    description: 'Send a JSON Lines file of requests. A second run sends only new or corrected lines',
    options: [
      option('--journal <folder>', 'Where to note what was sent. Default <file>.sendwell'),
      option('--label <text>', 'Under a new label, every line is sent anew'),
      option('--in-doubt <action>', 'For a batch that was cut short more than 23 hours ago').choices(['send', 'skip']),
    ],
    examples: ['reminders.jsonl', '- --journal reminders.sendwell < reminders.jsonl'],
    run: async (flags, path) => (await import('./run.ts')).runImport(flags, path),
  });
}
