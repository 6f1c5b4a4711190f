import type { Catalogue, CatalogueInput, Operation } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option, show, subcommand } from './define.ts';
import { CommandError } from './failure.ts';
import { isObject, nameOf, readText } from './input.ts';
import { type Columns, plural, print, tableOf } from './output.ts';

async function readCatalogue(path: string): Promise<Record<string, unknown>> {
  const [text, { parseYaml }] = await Promise.all([readText(path), import('@sendwell/core/yaml')]);
  const parsed = parseYaml(text);
  if ('problem' in parsed) throw new CommandError(`${nameOf(path)}: ${parsed.problem}`);
  const { value } = parsed;
  if (!isObject(value) || 'paths' in value) {
    throw new CommandError(`${nameOf(path)} must hold base_url and triggers. An OpenAPI document goes in --openapi`);
  }
  // What "catalogue show --json" adds, so that its output can be uploaded again.
  const { operations: _operations, updated_at: _updated, ...catalogue } = value;
  return catalogue;
}

function printCatalogue({ base_url, operations, triggers, updated_at }: Catalogue): void {
  const edges = Object.entries(triggers ?? {});
  const columns: Columns<Operation> = {
    OPERATION: (operation) => operation.operation_id,
    ROUTE: (operation) => `${operation.method} ${operation.path}`,
    ATTEMPTS: (operation) => operation.max_attempts,
    TIMEOUT: (operation) => `${operation.timeout_seconds}s`,
    'ENQUEUED BY': ({ operation_id }) =>
      edges.flatMap(([caller, targets]) => (targets.includes(operation_id) ? caller : [])).join(', '),
  };
  print(`${plural(operations.length, 'operation')} at ${base_url}, updated ${updated_at}`);
  tableOf(columns)(operations);
}

export function addCatalogue(program: Command): void {
  const catalogue = subcommand(program, 'catalogue', 'Upload and show the operations that jobs may call');

  define<{ openapi?: string; baseUrl?: string }>(catalogue, {
    usage: 'upload <file>',
    description: 'Replace the catalogue with a JSON or YAML file of base_url, openapi, triggers and settings',
    options: [
      option('--openapi <file>', 'Take the OpenAPI document from a file of its own'),
      option('--base-url <url>', "In place of the file's base_url"),
    ],
    examples: ['catalogue.json', 'jobs.yaml --openapi openapi.yaml --base-url https://staging.example.com'],
    async run(flags, path) {
      const input = await readCatalogue(path);
      if (flags.openapi !== undefined) input.openapi = await readText(flags.openapi);
      if (flags.baseUrl !== undefined) input.base_url = flags.baseUrl;
      show(flags, await connect(flags).operations.set(input as unknown as CatalogueInput), printCatalogue);
    },
  });

  define(catalogue, {
    usage: 'show',
    description: 'Show the operations, and who may enqueue each',
    examples: ['--json > catalogue.json'],
    run: async (flags) => show(flags, await connect(flags).operations.get(), printCatalogue),
  });
}
