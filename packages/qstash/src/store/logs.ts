import type { RequestStatus } from '@sendwell/core/requests/objects';
import type { Parameters, Sql } from '@sendwell/store/db/sql';
import type { LoggedAttempt, LogState } from '../protocol/events.ts';

const hasAttempt = (condition: string) => `EXISTS (SELECT FROM attempt WHERE delivery_id = id AND ${condition})`;

const FAILED_ATTEMPT = { ERROR: 'NOT succeeded', RETRY: `jsonb_typeof(retry) = 'object'` };

const HAS_EVENT: Record<LogState, string> = {
  CREATED: 'true',
  ACTIVE: `attempts_recorded > 0 OR status = 'delivering'`,
  DELIVERED: `status = 'succeeded'`,
  ERROR: hasAttempt(FAILED_ATTEMPT.ERROR),
  RETRY: hasAttempt(FAILED_ATTEMPT.RETRY),
  FAILED: `status = 'failed'`,
  CANCELED: `status = 'cancelled'`,
};

const FINAL_STATUS: Partial<Record<LogState, RequestStatus>> = {
  DELIVERED: 'succeeded',
  FAILED: 'failed',
  CANCELED: 'cancelled',
};

/**
 * Narrows a selection to the messages that may have an event in one of these states since that time. Where it can, it
 * also names an index that holds them all.
 */
export const withEvents = (states: LogState[] | undefined, since?: number) => ({
  where: (parameters: Parameters) => [
    ...(states ? [`(${[...new Set(states)].map((state) => HAS_EVENT[state]).join(' OR ')})`] : []),
    ...(since === undefined ? [] : [`updated_at >= ${parameters.add(new Date(since))}`]),
  ],
  status: states?.every((state) => FINAL_STATUS[state]) ? states.map((state) => FINAL_STATUS[state]!) : undefined,
  failedAttempt: states?.every((state) => state === 'ERROR' || state === 'RETRY')
    ? FAILED_ATTEMPT[states.includes('ERROR') ? 'ERROR' : 'RETRY']
    : undefined,
});

/** Each message's attempts, oldest first, as of the moment when its row was read. */
export async function attemptsByMessage(sql: Sql, messages: { id: string; attempts_recorded: number }[]) {
  const rows = await sql.query<LoggedAttempt & { id: string }>(
    `SELECT id, number, succeeded, response_status, error, retry, started_at, finished_at
     FROM unnest($1::text[], $2::int[]) AS message(id, recorded),
       LATERAL (SELECT * FROM delivery_attempt WHERE delivery_id = id AND sequence <= recorded OFFSET 0) AS attempt ORDER BY sequence`,
    [messages.map((message) => message.id), messages.map((message) => message.attempts_recorded)],
  );
  const attempts = new Map(messages.map((message): [string, LoggedAttempt[]] => [message.id, []]));
  for (const row of rows) attempts.get(row.id)!.push(row);
  return attempts;
}
