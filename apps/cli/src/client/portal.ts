import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option, show, subcommand } from './define.ts';
import { plural, print } from './output.ts';
import { cleared, commaList, orNone } from './values.ts';

export function addPortal(program: Command): void {
  const portal = subcommand(program, 'portal', 'Let tenants manage their own endpoints');

  define<{ expiresIn?: string; readOnly?: boolean }>(portal, {
    usage: 'link <tenant>',
    description: "Print a link to a tenant's portal",
    options: [
      option('--expires-in <duration>', 'Default 1h, and at most 30d'),
      option('--read-only', 'It can change nothing'),
    ],
    examples: ['acme', 'acme --expires-in 7d --read-only'],
    async run(flags, tenant) {
      const link = await connect(flags).portal.link(tenant, { expires_in: flags.expiresIn, read_only: flags.readOnly });
      show(flags, link, ({ url }) => print(url));
    },
  });

  define(portal, {
    usage: 'end-links <tenant>',
    description: "End all of a tenant's links",
    examples: ['acme'],
    run: async (flags, tenant) =>
      show(flags, await connect(flags).portal.endLinks(tenant), ({ count }) => print(`Ended ${plural(count, 'link')}`)),
  });

  define(portal, {
    usage: 'frame-origins [list]',
    description: 'Show or replace the origins that may show the portal in a frame',
    examples: ['', 'https://app.example.com,https://staging.example.com', 'none'],
    async run(flags, list) {
      const api = connect(flags).portal;
      const settings = await (list === undefined
        ? api.get()
        : api.set({ frame_origins: cleared(orNone(commaList)(list)) ?? [] }));
      show(flags, settings, ({ frame_origins }) => print(frame_origins.join() || 'none'));
    },
  });
}
