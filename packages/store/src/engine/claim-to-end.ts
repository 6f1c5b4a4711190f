// Expiry and rescue end work by claiming it, so that its result goes through the same decision and fence as any other.
import type { Claim } from '@sendwell/core/delivery/claim';
import { FETCH_BYTES } from '@sendwell/core/queues/fetch';
import { prepared, type Sql, toMs } from '../db/sql.ts';
import { CLAIM_COLUMNS, type Claimant, RECORD_OF_WORK, TAKE } from './claim-sql.ts';
import type { Beat } from './heartbeat.ts';

const ROWS_PER_STEP = 500;

// A row of a group counts as limited, so that its result hands the group over.
export const claimStatement = (name: string, rows: string) =>
  prepared(
    name,
    `WITH found AS MATERIALIZED (
      SELECT ctid AS location, claimed_by, sum(payload_bytes) OVER (ROWS UNBOUNDED PRECEDING) - payload_bytes AS bytes_before
      FROM (SELECT ctid, claimed_by, payload_bytes FROM work WHERE ${rows} LIMIT ${ROWS_PER_STEP} FOR UPDATE SKIP LOCKED) AS locked
    ), taken AS (
      UPDATE work SET ${TAKE}, is_limited = CASE WHEN is_limited OR group_key IS NOT NULL THEN true END
      FROM found WHERE work.ctid = found.location AND found.bytes_before < ${FETCH_BYTES}
      RETURNING work.ctid, work.*, found.claimed_by AS taken_from
    )
    SELECT w.taken_from, ${toMs('w.last_started_at')} AS last_started_at,
      (SELECT revision FROM project WHERE id = w.project_id) AS project_revision, ${CLAIM_COLUMNS}
    FROM taken w, ${RECORD_OF_WORK}`,
  );

const CLAIM_EXPIRED = claimStatement(
  'claim-expired',
  `status < 'delivering' AND expires_at <= statement_timestamp() ORDER BY expires_at`,
);

export const claimExpired = (sql: Sql, claimant: Claimant) =>
  sql.query<Claim>(CLAIM_EXPIRED, [claimant.deliverer, claimant.token]);

// Tokens just above $2 were drawn after this statement was sent.
// A deliverer has a row before its first claim. One that has beaten again since it was found silent is spared.
const CLAIM_ABANDONED = claimStatement(
  'claim-abandoned',
  `status = 'delivering' AND CASE WHEN claimed_by = $1 THEN claim_token <> ALL ($3::int[]) AND claim_token NOT BETWEEN $2 AND least($2::int8 + 1000000, 2147483647)
    ELSE $4::json IS NOT NULL AND claimed_by <> ALL (ARRAY(
      SELECT id FROM deliverer WHERE ($4 ->> id)::float8 IS DISTINCT FROM ${toMs('heartbeat_at')})) END
  ORDER BY status, project_id, id`,
);

export interface Abandonment {
  /** This deliverer's claims under any other token were committed without its hearing of it. */
  tokensInFlight: number[];
  /** The last beats of the deliverers that are dead. Undefined if that is not known yet, and others' claims are left alone. */
  dead: Beat[] | undefined;
}

export type AbandonedClaim = Claim & { taken_from: string; last_started_at: number | null };

export const claimAbandoned = (sql: Sql, claimant: Claimant, { tokensInFlight, dead }: Abandonment) =>
  sql.query<AbandonedClaim>(CLAIM_ABANDONED, [
    claimant.deliverer,
    claimant.token,
    tokensInFlight,
    dead && JSON.stringify(Object.fromEntries(dead.map(({ id, at }) => [id, at]))),
  ]);
