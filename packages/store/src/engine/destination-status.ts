// Deliverers share what they learn about destinations through the `destination` table. Times are given as "so many
// milliseconds ago", so that neither side needs the other's clock.
import type { CircuitStatus, DestinationReport } from '@sendwell/core/queues/destination-status';
import { prepared, type Sql, toMs } from '../db/sql.ts';

const KEEP_DAYS = 7;
const PRUNE_BATCH = 500;

/** A deliverer that reads more often than this misses no change. */
export const CIRCUIT_CHANGES_MS = 4000;
export const CIRCUIT_CHANGED = `circuit_changed_at > statement_timestamp() - interval '${CIRCUIT_CHANGES_MS} ms'`;

const ago = (ms: string) => `statement_timestamp() - ${ms} * interval '1 ms'`;

const latest = (column: string, at: string) => `
  ${column} = CASE WHEN excluded.${at} IS NULL OR excluded.${at} < d.${at} AND d.${at} <= statement_timestamp() THEN d.${column} ELSE excluded.${column} END,
  ${at} = CASE WHEN d.${at} > statement_timestamp() THEN excluded.${at} ELSE greatest(d.${at}, excluded.${at}) END`;

// In the proposed row, `held_since` means that the circuit was opened, `probed_at` that it is open, and
// `circuit_changed_at` alone that it was closed. A failed probe does not reopen what another deliverer has closed.
// Rows are written in key order, so that two deliverers wait for each other and do not deadlock.
const SAVE_REPORTS = prepared(
  'save-destinations',
  `INSERT INTO destination AS d (project_id, origin, response_status, response_at, error, error_at, held_since, probed_at, circuit_changed_at)
   SELECT project_id, origin, response_status, ${ago('response_ago')}, error, ${ago('error_ago')},
     CASE WHEN circuit = 'opened' THEN statement_timestamp() END,
     CASE WHEN circuit IN ('opened', 'probed') THEN statement_timestamp() END,
     CASE WHEN circuit IS NOT NULL THEN statement_timestamp() END
   FROM json_to_recordset($1) AS report(
     project_id text, origin text, response_status int, response_ago float8, error text, error_ago float8, circuit text)
   ORDER BY project_id, origin
   ON CONFLICT (project_id, origin) DO UPDATE SET
     ${latest('response_status', 'response_at')}, ${latest('error', 'error_at')}, seen_on = excluded.seen_on,
     held_since = CASE WHEN excluded.circuit_changed_at IS NULL OR excluded.probed_at IS NOT NULL
       THEN coalesce(d.held_since, excluded.held_since) END,
     probed_at = coalesce(excluded.probed_at, d.probed_at),
     circuit_changed_at = coalesce(excluded.circuit_changed_at, d.circuit_changed_at)`,
);

export async function saveReports(sql: Sql, reports: DestinationReport[]): Promise<void> {
  await sql.query(SAVE_REPORTS, [JSON.stringify(reports)]);
}

const circuits = (condition: string) => `
  SELECT project_id, origin, ${toMs('statement_timestamp() - held_since')} AS opened_ago,
    ${toMs('statement_timestamp() - probed_at')} AS probed_ago FROM destination WHERE ${condition}`;

const CHANGED_CIRCUITS = prepared('changed-circuits', circuits(CIRCUIT_CHANGED));

export const readChangedCircuits = (sql: Sql) => sql.query<CircuitStatus>(CHANGED_CIRCUITS);

export const readOpenCircuits = (sql: Sql) => sql.query<CircuitStatus>(circuits('held_since IS NOT NULL'));

const batchOf = (table: string, condition: string) =>
  `ctid = ANY (ARRAY(SELECT ctid FROM ${table} WHERE ${condition} LIMIT ${PRUNE_BATCH} FOR UPDATE SKIP LOCKED))`;

// A circuit that nobody has probed for longer than any attempt can last has no work behind it.
const PRUNE = `
  WITH closed AS (
    UPDATE destination SET held_since = NULL, circuit_changed_at = statement_timestamp()
    WHERE ${batchOf('destination', `held_since IS NOT NULL AND probed_at < now() - interval '20 minutes'`)}
  ), resumed AS (DELETE FROM lane_pause WHERE ${batchOf('lane_pause', 'until < now()')})
  DELETE FROM destination WHERE ${batchOf('destination', `seen_on < CURRENT_DATE - ${KEEP_DAYS} AND held_since IS NULL`)}`;

export async function pruneDestinations(sql: Sql): Promise<void> {
  await sql.query(PRUNE);
}
