import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option, show } from './define.ts';
import { CommandError } from './failure.ts';
import { type ContentFlags, contentOptions, idempotencyOption, readContent } from './request-content.ts';
import { printEnqueued } from './request-views.ts';
import { followRequest } from './tail.ts';

export interface TimingFlags {
  delay?: string;
  at?: string;
}

export const timingOptions = () => [
  option('--delay <duration>', 'From now, such as 90s, 1h30m or 7d'),
  option('--at <time>', 'An RFC 3339 time with an offset, such as 2030-01-31T09:00:00+01:00').conflicts('delay'),
];

export function addSend(program: Command): void {
  define<ContentFlags & TimingFlags & { expiresAt?: string; idempotencyKey?: string; wait?: boolean }>(program, {
    usage: 'send [url]',
    description: 'Have a request delivered, now or later',
    options: [
      ...contentOptions(),
      ...timingOptions(),
      option('--expires-at <time>', 'No attempt starts after this'),
      idempotencyOption(),
      option('--wait', 'Show its attempts until it ends, and exit with 1 unless it succeeded'),
    ],
    examples: [
      `https://example.com/hook -d '{"order":42}' --wait`,
      'https://example.com/remind -d @reminder.json --delay 90d --dedupe-key reminder-42',
      'https://example.com/feed -X PUT --raw @feed.xml --content-type application/xml',
      '--endpoint partner --path /products/42 -X PUT -d @product.json',
    ],
    async run(flags, url) {
      if (url === undefined && !flags.endpoint) throw new CommandError('Give a URL, or --endpoint');
      const client = connect(flags);
      const timing = { delay: flags.delay, scheduled_at: flags.at, expires_at: flags.expiresAt };
      const request = { url, ...(await readContent(flags)), ...timing };
      const enqueued = await client.requests.create(request, { idempotencyKey: flags.idempotencyKey });
      if (!(flags.wait && flags.json)) show(flags, enqueued, printEnqueued);
      if (flags.wait) await followRequest(client, enqueued.id, flags);
    },
  });
}
