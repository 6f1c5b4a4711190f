import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@sendwell/core/errors';
import type { Log } from '@sendwell/runtime/log';
import { type Sendwell, SendwellError } from '@sendwell/sdk/index';
import { readRow } from './items.ts';
import type { OutboxTable } from './outbox-table.ts';
import { sendItems } from './send.ts';

/** The table is polled, because LISTEN does not work through a pooler, and NOTIFY makes the user's commits queue up. */
const POLL_MS = 50;
const MAX_ROWS = 500;
/** After a failure, each batch may be this many times as large as the one before. */
const GROWTH = 8;
const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 10_000;

/** No call starts later than this after its rows were taken. A relay that was suspended must read them again. */
const BATCH_LIFETIME_MS = 25_000;

export interface RelayOptions {
  outbox: OutboxTable;
  /** It must not retry by itself. */
  client: Sendwell;
  log: Log;
  signal: AbortSignal;
}

/** Sends the oldest rows, and records what became of them. */
async function moveBatch({ outbox, client, log, signal }: RelayOptions, limit: number): Promise<void> {
  const deadline = Date.now() + BATCH_LIFETIME_MS;
  const rows = await outbox.take(limit);
  const read = rows.map(readRow);
  const items = read.filter((each) => 'input' in each);
  const result = await sendItems(client, items, () => !signal.aborted && Date.now() < deadline);

  await outbox.delete(result.accepted);
  const reached = new Set([...result.accepted, ...result.unknown]);
  await outbox.markUnsent(rows.filter((row) => !row.earlier_try_at && !reached.has(row.id)).map(({ id }) => id));
  const refusals = [...read.filter((each) => 'reason' in each), ...result.refused];
  await outbox.markRefused(refusals);
  // The reason may quote the payload, so it stays in the table.
  for (const { id, code } of refusals) log.warn({ row: id, code }, 'A row was refused. Its refusal column says why');
  if (result.failure) throw result.failure;
}

function waitAfter(error: unknown, failures: number): number {
  const asked = error instanceof SendwellError ? (error.retryAfterMs ?? 0) : 0;
  return Math.min(MAX_WAIT_MS, Math.max(asked, FIRST_WAIT_MS * 2 ** (failures - 1)));
}

/** Moves rows to Sendwell until the signal aborts. It waits out every failure, and never rejects. */
export async function runRelay(options: RelayOptions): Promise<void> {
  const { outbox, log, signal } = options;
  const pause = (ms: number) => sleep(ms, undefined, { signal }).catch(() => {});
  let limit = MAX_ROWS;
  let failures = 0;
  while (!signal.aborted) {
    try {
      const moved = (await outbox.hasWaitingRows()) && (await outbox.whileLocked(() => moveBatch(options, limit)));
      if (failures > 0) log.info({}, 'The relay works again');
      failures = 0;
      if (moved) limit = Math.min(MAX_ROWS, limit * GROWTH);
      else await pause(POLL_MS);
    } catch (error) {
      // Start again with one row. It may still fit in a nearly full plan, and an outage then leaves only that one in doubt.
      limit = 1;
      const waitMs = waitAfter(error, ++failures);
      log.error({ error: describeError(error), wait_ms: waitMs }, 'The relay cannot move rows, and will try again');
      await pause(waitMs);
    }
  }
}
