import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, show, subcommand } from './define.ts';
import { print } from './output.ts';
import { cleared, commaList, orNone } from './values.ts';

export function addPortal(program: Command): void {
  const portal = subcommand(program, 'portal', 'Let tenants manage their own endpoints');

  define(portal, {
    usage: 'link <tenant>',
    description: "Print a link to a tenant's portal, good for an hour",
    examples: ['acme'],
    run: async (flags, tenant) => show(flags, await connect(flags).portal.link(tenant), ({ url }) => print(url)),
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
