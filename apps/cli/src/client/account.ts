import type { SigningSecrets, Usage } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option, show, subcommand } from './define.ts';
import { printFields } from './output.ts';

const printSecrets = ({ current, previous, assertion }: SigningSecrets) =>
  printFields({
    webhook: current,
    'webhook, previous': previous,
    assertion: assertion.current,
    'assertion, previous': assertion.previous,
  });

const meter = ({ used, limit }: Usage['schedules']) => (limit === null ? `${used}, no limit` : `${used} of ${limit}`);

const printUsage = (usage: Usage) =>
  printFields({
    project: usage.project_id,
    requests: `${meter(usage.monthly_requests)}, until ${usage.resets_at}`,
    schedules: meter(usage.schedules),
    history: `${usage.plan.history_retention_days} days`,
  });

export function addAccount(program: Command): void {
  const secrets = subcommand(program, 'secrets', 'Show and rotate the secrets that receivers verify with');

  define(secrets, {
    usage: 'show',
    description: 'Show the secrets that sign deliveries and job assertions',
    examples: ['--json | jq -r .current'],
    run: async (flags) => show(flags, await connect(flags).signingSecrets.get(), printSecrets),
  });

  define<{ assertion?: boolean }>(secrets, {
    usage: 'rotate',
    description: 'Replace the webhook secret. The old one signs for 24 more hours',
    options: [option('--assertion', 'Replace the secret of job assertions instead')],
    examples: ['', '--assertion'],
    async run(flags) {
      const secret = flags.assertion ? 'assertion' : 'webhook';
      show(flags, await connect(flags).signingSecrets.rotate({ secret }), printSecrets);
    },
  });

  define(program, {
    usage: 'usage',
    description: "Show this month's use against the plan",
    examples: ['--json'],
    run: async (flags) => show(flags, await connect(flags).usage.get(), printUsage),
  });
}
