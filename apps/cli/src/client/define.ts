import { createInterface } from 'node:readline/promises';
import { type Command, Option } from 'commander';
import type { ConnectionFlags } from './connection.ts';
import { CommandError, EXIT, reportFailure } from './failure.ts';
import { printFields, printJson, warn } from './output.ts';
import { positiveInteger } from './values.ts';

export interface Flags extends ConnectionFlags {
  json?: boolean;
}

export interface Definition<Given> {
  /** The name and its arguments, such as `show <id>`. */
  usage: string;
  description: string;
  /** Each without the words that lead to the command. */
  examples: string[];
  options?: Option[];
  admin?: boolean;
  /** An optional argument that was left out is undefined. */
  run(flags: Given & Flags, ...args: string[]): Promise<void>;
}

export function option<Value>(flags: string, description: string, parse?: (text: string, earlier: Value) => Value) {
  const made = new Option(flags, description);
  return parse ? made.argParser(parse) : made;
}

export const listOptions = () => [
  option('-n, --limit <count>', 'Show at most this many', positiveInteger).default(50),
  option('--all', 'Show all of them').conflicts('limit'),
];

export const yesOption = () => option('-y, --yes', 'Do not ask first');

const commonOptions = (admin = false) => [
  option('--json', 'Print JSON, for scripts'),
  option('--server <url>', 'Default SENDWELL_URL, then http://127.0.0.1:8080'),
  admin
    ? option('--admin-token <token>', 'Default SENDWELL_ADMIN_TOKEN, then that of "sendwell dev"')
    : option('--api-key <key>', 'Default SENDWELL_API_KEY, then that of "sendwell dev"'),
];

export const subcommand = (parent: Command, usage: string, description: string) =>
  parent
    .command(usage)
    .description(description)
    .helpGroup(parent.parent ? 'Commands:' : 'Client:')
    .configureOutput({ outputError: (text) => warn(...text.trimEnd().split('\n')) })
    .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.usage));

const wordsTo = (command: Command): string => (command.parent ? `${wordsTo(command.parent)} ` : '') + command.name();

/** It is not an error if a reader such as `head` closes the pipe early. */
function endOnClosedOutput(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') reportFailure(error);
  process.exit();
}

export function define<Given = object>(parent: Command, definition: Definition<Given>): Command {
  const command = subcommand(parent, definition.usage, definition.description);
  for (const each of definition.options ?? []) command.addOption(each);
  for (const each of commonOptions(definition.admin)) command.addOption(each.helpGroup('Common options:'));
  const examples = definition.examples.map((example) => `  ${wordsTo(command)} ${example}`.trimEnd());
  return command.addHelpText('after', `\nExamples:\n${examples.join('\n')}`).action(async () => {
    const flags = command.opts() as Given & Flags;
    process.stdout.on('error', endOnClosedOutput);
    try {
      await definition.run(flags, ...(command.processedArgs as string[]));
    } catch (error) {
      reportFailure(error as Error, flags.json);
    }
  });
}

/** Prints a result: as it came for scripts, and through `forPeople` otherwise. */
export function show<Result extends object>(flags: Flags, result: Result, forPeople?: (result: Result) => void): void {
  (flags.json ? printJson : (forPeople ?? printFields))(result);
}

/** Returns only if the user agrees. `action` reads well before a question mark. */
export async function confirm(flags: { yes?: boolean }, action: string): Promise<void> {
  if (flags.yes) return;
  if (!process.stdin.isTTY) throw new CommandError(`${action}? Add --yes to go ahead`);
  warn(`${action}?`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('[y/N] ').catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError('Nothing was changed', EXIT.failed);
}
