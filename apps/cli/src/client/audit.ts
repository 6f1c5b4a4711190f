import type { AuditEntry } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, listOptions, option } from './define.ts';
import { type Columns, type ListOptions, printList, toSecond } from './output.ts';

const AUDIT_COLUMNS: Columns<AuditEntry> = {
  WHEN: (entry) => toSecond(entry.created_at),
  WHO: ({ actor }) => actor.name ?? actor.id,
  ACTION: (entry) => entry.action,
  RESOURCE: (entry) => entry.resource_id,
  DETAILS: ({ details }) => (Object.keys(details).length > 0 ? details : null),
};

export function addAudit(program: Command): void {
  define<ListOptions & { resource?: string; actor?: string }>(program, {
    usage: 'audit',
    description: 'List who changed what or read which payload, newest first',
    options: [
      option('--resource <id>', 'Only what concerns this request, schedule, queue or other resource'),
      option('--actor <id>', 'Only what this key or this tenant did'),
      ...listOptions(),
    ],
    examples: ['', '--resource req_...'],
    run(flags) {
      const filter = { resource_id: flags.resource, actor_id: flags.actor };
      return printList(flags, (paging) => connect(flags).audit.list({ ...filter, ...paging }), AUDIT_COLUMNS);
    },
  });
}
