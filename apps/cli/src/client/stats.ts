import type { Stat, StatsFilter } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option } from './define.ts';
import { type Columns, printList } from './output.ts';
import { pastTime } from './values.ts';

const COUNTS: Columns<Stat> = {
  ACCEPTED: (stat) => stat.accepted,
  SUCCEEDED: (stat) => stat.succeeded,
  FAILED: (stat) => stat.failed,
  ATTEMPTS: (stat) => stat.attempts,
  'SUCCESS RATE': ({ succeeded, failed }) =>
    succeeded + failed > 0 ? `${Math.floor((1000 * succeeded) / (succeeded + failed)) / 10}%` : null,
};

export function addStats(program: Command): void {
  define<Pick<StatsFilter, 'from' | 'to' | 'step' | 'tenant'> & { endpoint?: string; byTenant?: boolean }>(program, {
    usage: 'stats',
    description: 'Count deliveries by hour, day or month, in UTC',
    options: [
      option('--from <time>', 'A time, or a duration such as 30d. Default 7d', pastTime),
      option('--to <time>', 'Default now', pastTime),
      option('--step <step>', 'hour, day or month. Default day'),
      option('--tenant <tenant>', 'Of this tenant'),
      option('--endpoint <id>', 'Of this endpoint'),
      option('--by-tenant', 'A row for each tenant'),
    ],
    examples: ['--tenant acme', '--step month --from 60d --by-tenant'],
    run(flags) {
      const { from, to, step, tenant, endpoint: endpoint_id, byTenant } = flags;
      const filter: StatsFilter = { from, to, step, tenant, endpoint_id, group_by: byTenant ? 'tenant' : undefined };
      const columns: Columns<Stat> = {
        START: ({ start }) => start.replace(':00.000', ''),
        ...(byTenant && { TENANT: (stat: Stat) => stat.tenant }),
        ...COUNTS,
      };
      return printList({ json: flags.json, limit: Infinity }, () => connect(flags).stats.list(filter), columns);
    },
  });
}
