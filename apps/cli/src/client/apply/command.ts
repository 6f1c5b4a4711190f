import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { RawJson } from '@sendwell/core/json';
import { ValidationError } from '@sendwell/sdk/errors';
import type { ApplyResult, Config, ConfigChange } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from '../connection.ts';
import { define, option, show } from '../define.ts';
import { problemsOf } from '../failure.ts';
import { nameOf, readText } from '../input.ts';
import { print } from '../output.ts';

const SIGNS = { create: '+', update: '~', delete: '-' };

const linesOf = ({ action, section, key, fields }: ConfigChange) => [
  `${SIGNS[action]} ${section}.${key}`,
  ...fields.map(({ name, from, to }) => `    ${name}: ${from === to ? 'changed' : `${from} -> ${to}`}`),
];

function printResult({ changes, unchanged, dry_run }: ApplyResult): void {
  const count = (action: ConfigChange['action']) => changes.filter((change) => change.action === action).length;
  for (const change of changes) print(...linesOf(change));
  const counts = `${count('create')} created, ${count('update')} updated, ${count('delete')} deleted, ${unchanged} unchanged`;
  if (changes.length === 0) print(`No changes. ${unchanged} unchanged`);
  else print(dry_run ? `Dry run, so nothing was changed. It would be: ${counts}` : counts);
}

/** A variable often holds a secret, and this output often goes to the log of a CI job. */
function hideFilled({ changes }: ApplyResult, filled: string[]): void {
  const holders = new Set(
    filled.flatMap((path) => path.split('.').map((_, index, parts) => parts.slice(0, index + 1).join('.'))),
  );
  for (const { section, key, fields } of changes) {
    for (const field of fields) if (holders.has(`${section}.${key}.${field.name}`)) field.from = field.to = REDACTED;
  }
}

export function addApply(program: Command): void {
  define<{ dryRun?: boolean; prune?: boolean }>(program, {
    usage: 'apply <file>',
    description: 'Make the project match a YAML or JSON file of queues, schedules, endpoints, sources and event types',
    options: [
      option('--dry-run', 'Only check the file and print the differences'),
      option('--prune', 'Also delete what an earlier apply created and the file no longer has'),
    ],
    examples: ['sendwell.yaml --dry-run', 'sendwell.yaml --prune'],
    async run(flags, path) {
      const [text, { ConfigFile }] = await Promise.all([readText(path), import('./config-file.ts')]);
      const file = new ConfigFile(nameOf(path), text, process.env);
      const input = { config: new RawJson(file.json) as Config, prune: flags.prune, dry_run: flags.dryRun };
      const result = await connect(flags)
        .config.apply(input)
        .catch((error: unknown) => {
          if (!(error instanceof ValidationError)) throw error;
          throw file.errorFor(problemsOf(error).map(([at, problem]) => [at.replace(/^config\./, ''), problem]));
        });
      hideFilled(result, file.filled);
      show(flags, result, printResult);
    },
  });
}
