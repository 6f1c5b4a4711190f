import type { Claim, CurrentVersion } from '@sendwell/core/delivery/claim';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Settlement } from '@sendwell/core/delivery/settle';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { insertDeliveries } from '../deliveries/insert.ts';
import { type Database, fromMs, prepared, type Sql, toMs } from '../sql.ts';

export interface Result {
  claim: Pick<Claim, 'id' | 'claim_token'>;
  /** The standing that the settlement was decided on. */
  current: CurrentVersion;
  settlement: Settlement;
  followUps: NewDelivery[];
}

// The fence: the row must still hold this claim, and must not have been cancelled or refreshed since the decision.
// With a plain `d.id = r.id`, statistics taken of a small table make the planner walk all of it for each batch.
const RECORD = prepared(
  'record',
  `WITH settled AS (
    UPDATE delivery d SET
      status = r.status, claimed_by = NULL, claim_token = NULL, cancel_reason = NULL, attempts_made = r.attempts_made,
      crashes = r.crashes, end_reason = r.end_reason, end_message = r.end_message, updated_at = statement_timestamp(),
      due_at = coalesce(${fromMs('r.due_at')}, d.due_at),
      attempts_recorded = d.attempts_recorded + (r.number IS NOT NULL)::int,
      response_status = CASE WHEN r.number IS NULL THEN d.response_status ELSE r.response_status END,
      started_at = CASE WHEN r.number IS NOT NULL OR d.attempts_recorded + r.crashes > 0 THEN d.started_at END,
      last_started_at = CASE WHEN r.number IS NOT NULL OR d.attempts_recorded + r.crashes > 0 THEN d.last_started_at END,
      finished_at = CASE WHEN r.status >= 'succeeded' THEN date_trunc('milliseconds', greatest(statement_timestamp(), d.created_at)) END
    FROM json_to_recordset($2) AS r(
      id text, token bigint, revision int, cancelling boolean, status delivery_status, attempts_made int, crashes int,
      due_at float8, end_reason text, end_message text, number int, started_at bigint, finished_at bigint,
      response_status int, succeeded boolean, error text, excerpt text, location text, response_cut text, retry jsonb)
    WHERE d.id = ANY (ARRAY[r.id]) AND d.claimed_by = $1 AND d.claim_token = r.token
      AND d.revision = r.revision AND (d.cancel_reason IS NOT NULL) = (r.cancelling IS TRUE)
    RETURNING r.id, r.token, d.attempts_recorded, r.number, r.started_at, r.finished_at, r.response_status, r.succeeded, r.error, r.excerpt, r.location, r.response_cut, r.retry
  ), logged AS (
    INSERT INTO attempt (delivery_id, sequence, number, started_at, finished_at, response_status, succeeded, error, excerpt, location, response_cut, retry)
    SELECT id, attempts_recorded, number, ${fromMs('started_at')}, ${fromMs('finished_at')}, response_status, succeeded, error, excerpt, location, response_cut, retry
    FROM settled WHERE number IS NOT NULL
  )
  SELECT CASE WHEN count(*) < $3 THEN coalesce(array_agg(id || ' ' || token), '{}') END AS only_these FROM settled`,
);

const toRow = ({ claim, current, settlement }: Result) => ({
  id: claim.id,
  token: claim.claim_token,
  revision: current.revision,
  cancelling: current.cancel_reason ? true : undefined,
  status: settlement.status,
  attempts_made: settlement.attempts_made,
  crashes: settlement.crashes,
  due_at: settlement.due_at,
  end_reason: settlement.end_reason,
  end_message: settlement.end_message,
  number: settlement.attempt?.number,
  started_at: settlement.attempt?.started_at,
  finished_at: settlement.attempt?.finished_at,
  response_status: settlement.attempt?.response_status,
  succeeded: settlement.attempt?.succeeded,
  error: settlement.attempt?.error ?? undefined,
  excerpt: settlement.attempt?.excerpt ?? undefined,
  location: settlement.attempt?.location ?? undefined,
  response_cut: settlement.attempt?.response_cut ?? undefined,
  retry: settlement.attempt?.retry ?? undefined,
});

async function write(
  sql: Sql,
  deliverer: string,
  results: Result[],
): Promise<{ written: boolean[]; wakeups: Wakeups }> {
  // In id order, as every writer of many rows locks them.
  const rows = results.map(toRow).sort((a, b) => (a.id < b.id ? -1 : 1));
  const [row] = await sql.query<{ only_these: string[] | null }>(RECORD, [
    deliverer,
    JSON.stringify(rows),
    rows.length,
  ]);
  const passed = row!.only_these && new Set(row!.only_these);
  const written = results.map(({ claim }) => !passed || passed.has(`${claim.id} ${claim.claim_token}`));
  const followUps = results.flatMap((result, index) => (written[index] ? result.followUps : []));
  return { written, wakeups: await insertDeliveries(sql, followUps) };
}

/** Commits each result's new state, attempt and follow-ups together, and tells which passed the fence. */
export function recordIfClaimed(db: Database, deliverer: string, results: Result[]) {
  const hasFollowUps = results.some((result) => result.followUps.length > 0);
  return hasFollowUps ? db.transaction((sql) => write(sql, deliverer, results)) : write(db, deliverer, results);
}

const READ_STANDING = prepared(
  'read-standing',
  `SELECT revision, cancel_reason, ${toMs('due_at')} AS due_at FROM delivery WHERE id = $1 AND claimed_by = $2 AND claim_token = $3`,
);

/** Undefined once the claim is no longer this deliverer's. */
export const readCurrentVersion = async (sql: Sql, deliverer: string, claim: Result['claim']) =>
  (await sql.query<CurrentVersion>(READ_STANDING, [claim.id, deliverer, claim.claim_token]))[0];
