import type { Endpoint, EndpointStatus } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { importEndpoints } from './endpoint-import.ts';
import { type EndpointFlags, endpointOptions, readEndpoint, secretOption } from './endpoint-options.ts';
import { CommandError, EXIT } from './failure.ts';
import { readSecret } from './input.ts';
import { type Columns, type ListOptions, plural, print, printFields, printList } from './output.ts';
import { showEnqueued } from './tail.ts';
import { pastTime } from './values.ts';

const COLUMNS: Columns<Endpoint> = {
  ID: (endpoint) => endpoint.id,
  KEY: (endpoint) => endpoint.key,
  TENANT: (endpoint) => endpoint.tenant,
  STATUS: (endpoint) => endpoint.status,
  HEALTH: (endpoint) => endpoint.health,
  'EVENT TYPES': (endpoint) => endpoint.event_types.join(),
  URL: (endpoint) => endpoint.url,
};

const printState = ({ id, status }: Endpoint) => print(`${id} ${status}`);

interface UpdateFlags extends EndpointFlags {
  url?: string;
  clearHeaders?: boolean;
  clearAuth?: boolean;
  clearTls?: boolean;
  clearScheme?: boolean;
}

export function addEndpoints(program: Command): void {
  const endpoints = subcommand(
    program,
    'endpoints',
    "Manage saved destinations. An endpoint's key works in place of its id",
  );

  define<ListOptions & { tenant?: string; status?: EndpointStatus; search?: string }>(endpoints, {
    usage: 'list',
    description: 'List endpoints, newest first',
    options: [
      option('--tenant <tenant>', 'Of this tenant'),
      option('--status <status>', 'active, paused or disabled'),
      option('--search <text>', 'With this in the name, the key or the URL, in any letter case'),
      ...listOptions(),
    ],
    examples: ['--tenant acme', '--status disabled'],
    run(flags) {
      const { tenant, status, search: q } = flags;
      return printList(flags, (paging) => connect(flags).endpoints.list({ tenant, status, q, ...paging }), COLUMNS);
    },
  });

  define<EndpointFlags & { tenant?: string; source?: string }>(endpoints, {
    usage: 'create <url>',
    description: 'Create an endpoint, or update the one that has this --key',
    options: [
      option('--tenant <tenant>', 'The customer who owns it'),
      option('--source <id>', 'The source whose events it gets'),
      ...endpointOptions(),
    ],
    examples: [
      "https://acme.example/hooks --tenant acme --event-types 'invoice.*'",
      'https://api.example/v2 --key partner --rate 50/s --token-url https://api.example/token --client-id shop --client-secret @secret.txt',
    ],
    async run(flags, url) {
      const created = await connect(flags).endpoints.create({
        ...(await readEndpoint(flags)),
        url,
        tenant: flags.tenant,
        source: flags.source,
      });
      show(flags, created, ({ id, status, secret }) => printFields({ id, status, secret }));
    },
  });

  define(endpoints, {
    usage: 'import <file>',
    description: 'Create or update many endpoints. Each line is the JSON of one, and has a key',
    examples: ['customers.jsonl'],
    async run(flags, path) {
      const counts = await importEndpoints(connect(flags), path);
      if (counts.refused > 0) process.exitCode = EXIT.failed;
      show(flags, counts, ({ saved, refused }) =>
        print(`Saved ${plural(saved, 'endpoint')}${refused ? `, and refused ${refused}` : ''}`),
      );
    },
  });

  define<{ since?: string; dryRun?: boolean }>(endpoints, {
    usage: 'recover <id>',
    description: 'Enable it, send it each event that it has missed, and make its retries due',
    options: [
      option('--since <time>', 'Leave out older events. A time, or a duration such as 3d', pastTime),
      option('--dry-run', 'Only count'),
    ],
    examples: ['ep_...', 'acme --since 3d --dry-run'],
    async run(flags, id) {
      const result = await connect(flags).endpoints.recover(id, { since: flags.since, dry_run: flags.dryRun });
      const [send, bring] = result.dry_run ? ['Would send', 'bring'] : ['Sent', 'brought'];
      show(flags, result, ({ resent, brought_forward }) =>
        print(`${send} ${plural(resent, 'event')} again, and ${bring} ${brought_forward} forward`),
      );
    },
  });

  define(endpoints, {
    usage: 'show <id>',
    description: 'Show an endpoint with its health and its backlog',
    examples: ['partner'],
    run: async (flags, id) => show(flags, await connect(flags).endpoints.get(id)),
  });

  define<UpdateFlags>(endpoints, {
    usage: 'update <id>',
    description: 'Change what is given, also for the work that is waiting',
    options: [
      option('--url <url>', 'A new URL'),
      ...endpointOptions(),
      option('--clear-headers', 'Remove the stored headers').conflicts('header'),
      option('--clear-auth', 'Stop using OAuth2 or HTTP Basic').conflicts(['tokenUrl', 'user']),
      option('--clear-scheme', 'Stop signing in a further scheme').conflicts('scheme'),
      option('--clear-tls', 'Remove the certificate and the authorities').conflicts(['cert', 'certKey', 'ca']),
    ],
    examples: ['partner --rate 20/s', 'partner -H "X-Api-Key: new"'],
    async run(flags, id) {
      const patch = { ...(await readEndpoint(flags)), url: flags.url };
      if (flags.clearHeaders) patch.headers = null;
      if (flags.clearAuth) patch.auth = null;
      if (flags.clearScheme) patch.signature = null;
      if (flags.clearTls) patch.tls = null;
      if (Object.values(patch).every((value) => value === undefined))
        throw new CommandError('Give something to change');
      show(flags, await connect(flags).endpoints.update(id, patch), printState);
    },
  });

  for (const [action, description] of [
    ['pause', 'Hold back its deliveries. New work is still accepted'],
    ['resume', 'Deliver again to an endpoint that is paused or disabled'],
  ] as const) {
    define(endpoints, {
      usage: `${action} <id>`,
      description,
      examples: ['partner'],
      run: async (flags, id) => show(flags, await connect(flags).endpoints[action](id), printState),
    });
  }

  define<{ type?: string; wait?: boolean }>(endpoints, {
    usage: 'test <id>',
    description: 'Send it one sample event',
    options: [
      option('--type <type>', "Send this event type's example"),
      option('--wait', 'Show its attempt, and exit with 1 unless it succeeded'),
    ],
    examples: ['ep_... --wait'],
    async run(flags, id) {
      const client = connect(flags);
      const enqueued = await client.endpoints.test(id, { type: flags.type });
      await showEnqueued(client, enqueued, flags);
    },
  });

  define(endpoints, {
    usage: 'secret <id>',
    description: 'Show the secrets that sign its requests',
    examples: ['ep_...'],
    run: async (flags, id) => show(flags, await connect(flags).endpoints.secret(id)),
  });

  define<{ secret?: string }>(endpoints, {
    usage: 'rotate <id>',
    description: 'Replace its secret. The old one signs for 24 more hours',
    options: [secretOption('The new whsec_ secret')],
    examples: ['ep_...'],
    run: async (flags, id) =>
      show(flags, await connect(flags).endpoints.rotateSecret(id, { secret: await readSecret(flags.secret) })),
  });

  define<{ yes?: boolean }>(endpoints, {
    usage: 'delete <id>',
    description: 'Delete an endpoint, and cancel its waiting work',
    options: [yesOption()],
    examples: ['ep_... --yes'],
    async run(flags, id) {
      const api = connect(flags).endpoints;
      if (!flags.yes)
        await confirm(flags, `Delete the endpoint ${(await api.get(id)).url}, and cancel its waiting work`);
      show(flags, await api.delete(id), (deleted) => print(`${deleted.id} deleted`));
    },
  });
}
