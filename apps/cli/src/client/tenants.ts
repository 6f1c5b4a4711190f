import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, show, subcommand, yesOption } from './define.ts';
import { print } from './output.ts';

export function addTenants(program: Command): void {
  define<{ yes?: boolean }>(subcommand(program, 'tenants', 'Erase a customer'), {
    usage: 'erase <tenant>',
    description: "Erase a tenant's endpoints, links, events and deliveries",
    options: [yesOption()],
    examples: ['acme --yes'],
    async run(flags, tenant) {
      await confirm(flags, `Erase all of ${tenant}'s endpoints, links, events and deliveries, for good`);
      show(flags, await connect(flags).tenants.erase(tenant), ({ count }) =>
        print(`${tenant} erased. Deliveries: ${count}`),
      );
    },
  });
}
