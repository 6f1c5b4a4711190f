import { KEY_COLUMNS, keysOf, NO_HOST } from './outcome-keys.ts';

/** The host in an origin. */
const hostOf = (origin: string) => `coalesce(substring(${origin} FROM '//(\\[.*\\]|[^:]*)'), '${NO_HOST}')`;

/**
 * Appends the outcomes of the rows in `source`. Those are rows that have just been deleted from `work`, with their
 * final `status` and counters, and with `duration_ms`, `end_reason` and `end_message`.
 */
export const insertOutcomes = (source: string) => `
  INSERT INTO outcome (
    id, partition, status, created_at, finished_at, due_at, started_at, last_started_at, attempts_made, attempts_recorded,
    response_status, duration_ms, end_reason, end_message, ${KEY_COLUMNS})
  SELECT id, partition, status, created_at, greatest((SELECT date_trunc('milliseconds', statement_timestamp())), created_at), due_at,
    started_at, last_started_at, attempts_made, attempts_recorded, response_status, duration_ms, end_reason, end_message,
    ${keysOf(hostOf('origin'))}
  FROM ${source}`;
