import type { AlertSettings, SentAlert } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, show, subcommand } from './define.ts';
import { readSecret } from './input.ts';
import { type Columns, print, tableOf, toSecond } from './output.ts';
import { followRequest } from './tail.ts';

const ALERT_COLUMNS: Columns<SentAlert> = {
  ID: (alert) => alert.id,
  TYPE: (alert) => alert.type,
  STATUS: (alert) => alert.status,
  RESPONSE: (alert) => alert.response_status,
  CREATED: (alert) => toSecond(alert.created_at),
  REASON: (alert) => alert.response_excerpt ?? alert.error_message,
};

function printSettings({ url, recent }: AlertSettings): void {
  print(`Alerts go to ${url}`);
  tableOf(ALERT_COLUMNS)(recent);
}

export function addAlerts(program: Command): void {
  const alerts = subcommand(program, 'alerts', 'Be told of failures and outages, in a chat tool or at any URL');

  define(alerts, {
    usage: 'set <url>',
    description: 'Send alerts to this URL. With @file or @- it stays out of your shell history',
    examples: ['https://hooks.slack.com/services/...', '@slack-url.txt'],
    async run(flags, given) {
      const url = (await readSecret(given))!;
      show(flags, await connect(flags).alerts.set({ url }), printSettings);
    },
  });

  define(alerts, {
    usage: 'show',
    description: 'Show where alerts go, and how the latest ones fared',
    examples: ['--json'],
    run: async (flags) => show(flags, await connect(flags).alerts.get(), printSettings),
  });

  define(alerts, {
    usage: 'test',
    description: 'Send a sample alert, and wait to see whether it arrives',
    examples: [''],
    async run(flags) {
      const client = connect(flags);
      await followRequest(client, (await client.alerts.test()).id, flags);
    },
  });

  define(alerts, {
    usage: 'delete',
    description: 'Stop sending alerts',
    examples: [''],
    run: async (flags) => show(flags, await connect(flags).alerts.delete(), () => print('Alerts are off')),
  });
}
