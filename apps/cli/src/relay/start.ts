import { describeError } from '@sendwell/core/errors';
import { ForbiddenError, type Sendwell, UnauthorizedError } from '@sendwell/sdk/index';
import { adviceFor } from '@sendwell/store/db/connection';
import { namedSearchPath } from '@sendwell/store/db/schema';
import { connect, type ConnectionFlags } from '../client/connection.ts';
import { CommandError, EXIT } from '../client/failure.ts';
import { createLog } from '../server/log.ts';
import type { Service } from '../server/until-signal.ts';
import { OutboxTable } from './outbox-table.ts';
import { runRelay } from './relay.ts';

export interface RelayFlags extends ConnectionFlags {
  from?: string;
  table: string;
}

const UNDEFINED_TABLE = '42P01';

async function checkTable(outbox: OutboxTable, table: string, url: string): Promise<void> {
  try {
    await outbox.hasWaitingRows();
  } catch (error) {
    await outbox.close();
    const cause = describeError(error);
    if (cause.code !== UNDEFINED_TABLE)
      throw new CommandError(`Cannot read the outbox: ${cause.message}${adviceFor(cause)}`, EXIT.unavailable);
    const path = !table.includes('.') && namedSearchPath(url);
    const advice = '"sendwell relay --print-table" prints the SQL that creates it, and --table names another';
    throw new CommandError(`This database has no table ${table}${path ? ` in ${path}` : ''}. ${advice}`, EXIT.notFound);
  }
}

/** An empty batch stores nothing, and shows whether the key may send. A Sendwell that is down is waited for later. */
async function checkKey(client: Sendwell): Promise<void> {
  await client.requests.createBatch([], { timeoutMs: 5000 }).catch((error: unknown) => {
    if (error instanceof UnauthorizedError || error instanceof ForbiddenError) throw error;
  });
}

export async function startRelay(flags: RelayFlags, env: NodeJS.ProcessEnv): Promise<Service> {
  // This replaces the arguments, which may hold a password or a key, in the list of processes.
  process.title = 'sendwell relay';
  const url = (flags.from ?? env.SENDWELL_OUTBOX_URL ?? '').trim();
  if (!/^postgres(ql)?:\/\//i.test(url)) {
    throw new CommandError('Give --from, or set SENDWELL_OUTBOX_URL, to a URL that starts with postgres://');
  }
  // The relay does its own retries, because it must know the outcome of each try.
  const client = connect(flags, 0);
  const outbox = new OutboxTable(url, flags.table);
  await checkKey(client);
  await checkTable(outbox, flags.table, url);

  const log = createLog({ logLevel: 'info' });
  const stopping = new AbortController();
  const running = runRelay({ outbox, client, log, signal: stopping.signal });
  log.info({ table: flags.table }, 'The relay is ready');
  return {
    async close() {
      stopping.abort();
      await running;
      await outbox.close();
    },
  };
}
