import type { Command } from 'commander';

/** Registers the commands that talk to a running Sendwell over HTTP. */
export function addClientCommands(_program: Command): void {}
