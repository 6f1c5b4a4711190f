#!/usr/bin/env node
import { readVersion } from '@sendwell/runtime/version';
import { Command } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { addClientCommands } from './client/commands.ts';
import { addServerCommands } from './server/commands.ts';

const program = new Command('sendwell').description(manifest.description).version(readVersion());
addServerCommands(program);
addClientCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
