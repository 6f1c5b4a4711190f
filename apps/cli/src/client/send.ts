import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, option } from './define.ts';
import { CommandError } from './failure.ts';
import { type ContentFlags, contentOptions, idempotencyOption, readContent } from './request-content.ts';
import { showEnqueued } from './tail.ts';
import { type TimingFlags, timingOptions } from './timing-options.ts';

export function addSend(program: Command): void {
  define<ContentFlags & TimingFlags & { expiresAt?: string; tenant?: string; idempotencyKey?: string; wait?: boolean }>(
    program,
    {
      usage: 'send [url]',
      description: 'Have a request delivered, now or later',
      options: [
        ...contentOptions(),
        ...timingOptions(),
        option('--expires-at <time>', 'No attempt starts after this'),
        option('--tenant <tenant>', 'The customer whom it concerns'),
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
        const request = { url, ...(await readContent(flags)), ...timing, tenant: flags.tenant };
        const enqueued = await client.requests.create(request, { idempotencyKey: flags.idempotencyKey });
        await showEnqueued(client, enqueued, flags);
      },
    },
  );
}
