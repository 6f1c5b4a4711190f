import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import type { Source, SourceInput, SourcePatch } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { readScheme, secretOption } from './endpoint-options.ts';
import { CommandError } from './failure.ts';
import { readSecret } from './input.ts';
import { type Columns, type ListOptions, print, printList, warn } from './output.ts';

const COLUMNS: Columns<Source> = {
  ID: (source) => source.id,
  KEY: (source) => source.key,
  STATUS: (source) => source.status,
  SCHEME: ({ scheme }) => (typeof scheme === 'string' ? scheme : scheme.header),
  REFUSED: (source) => source.refused_count,
  URL: (source) => source.url,
};

interface SourceFlags {
  name?: string;
  scheme?: string;
  secret?: string;
  verifyToken?: string;
}

const schemeOption = () =>
  option('--scheme <scheme>', "A provider's name such as stripe, none, or a description in JSON or @file");

const sourceOptions = () => [
  secretOption("The provider's secret"),
  option('--name <name>', 'A name for people to read'),
  option('--verify-token <token>', "For Meta's handshake. By default one is made"),
];

const readSource = async (flags: SourceFlags): Promise<SourcePatch> => ({
  name: flags.name,
  scheme: flags.scheme === undefined ? undefined : await readScheme<SourceInput['scheme']>(flags.scheme),
  secret: await readSecret(flags.secret),
  verify_token: flags.verifyToken,
});

/** What is typed is not shown. Without a terminal, the secret is all that standard input holds. */
async function askForSecret(): Promise<string | undefined> {
  if (!process.stdin.isTTY) return readSecret('@-');
  warn("Paste the provider's signing secret. If it shows that only once it has the URL, type any text for now:");
  const hidden = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: hidden, terminal: true });
  return terminal
    .question('')
    .catch(() => '')
    .finally(() => terminal.close());
}

const printState = ({ id, status }: Source) => print(`${id} ${status}`);

export function addSources(program: Command): void {
  const sources = subcommand(program, 'sources', "Receive webhooks. A source's key works in place of its id");

  define<SourceFlags & { forwardTo?: string }>(sources, {
    usage: 'create <key>',
    description: 'Create a source, or update the one that has this key, and print the URL to give to the provider',
    options: [
      schemeOption().makeOptionMandatory(),
      option('--forward-to <url>', "Also make an endpoint that gets its calls, whose key is the source's with -in"),
      ...sourceOptions(),
    ],
    examples: ['stripe --scheme stripe --forward-to https://app.example.com/webhooks/stripe'],
    async run(flags, key) {
      const [client, input] = [connect(flags), await readSource(flags)];
      if (flags.scheme!.trim().toLowerCase() !== 'none') input.secret ??= (await askForSecret()) || undefined;
      const source = await client.sources.create({ ...input, key, scheme: input.scheme! });
      if (flags.forwardTo) await client.endpoints.create({ key: `${key}-in`, source: source.id, url: flags.forwardTo });
      show(flags, source, ({ url }) => print(url!));
      if (source.scheme === 'meta')
        warn(`Meta's verify token is ${(await client.sources.secret(source.id)).verify_token}`);
    },
  });

  define<ListOptions>(sources, {
    usage: 'list',
    description: 'List sources, newest first',
    options: listOptions(),
    examples: [''],
    run: (flags) => printList(flags, (paging) => connect(flags).sources.list(paging), COLUMNS),
  });

  for (const [name, method, description] of [
    ['show', 'get', 'Show a source, with how many calls it has refused and why'],
    ['secret', 'secret', 'Show the secrets that it accepts'],
  ] as const) {
    define(sources, {
      usage: `${name} <id>`,
      description,
      examples: ['stripe'],
      run: async (flags, id) => show(flags, await connect(flags).sources[method](id)),
    });
  }

  define<SourceFlags>(sources, {
    usage: 'update <id>',
    description: 'Change what is given. After a new secret, the old one is accepted for 24 more hours',
    options: [schemeOption(), ...sourceOptions()],
    examples: ['stripe --secret @secret.txt'],
    async run(flags, id) {
      const patch = await readSource(flags);
      if (Object.values(patch).every((value) => value === undefined))
        throw new CommandError('Give something to change');
      show(flags, await connect(flags).sources.update(id, patch), printState);
    },
  });

  for (const [action, description] of [
    ['pause', 'Stop forwarding. Calls are still accepted, and wait'],
    ['resume', 'Go on forwarding'],
  ] as const) {
    define(sources, {
      usage: `${action} <id>`,
      description,
      examples: ['stripe'],
      run: async (flags, id) => show(flags, await connect(flags).sources[action](id), printState),
    });
  }

  define<{ yes?: boolean }>(sources, {
    usage: 'delete <id>',
    description: 'Delete a source and its endpoints, and cancel their waiting work',
    options: [yesOption()],
    examples: ['stripe --yes'],
    async run(flags, id) {
      await confirm(flags, `Delete ${id} and its endpoints, so that its URL stops working`);
      show(flags, await connect(flags).sources.delete(id), () => print(`${id} deleted`));
    },
  });
}
