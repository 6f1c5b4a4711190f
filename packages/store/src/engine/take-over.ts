// The sweep ends work by claiming it, so that its result goes through the same decision and fence as any other.
import type { Claim } from '@sendwell/core/delivery/claim';
import { PULL_BYTES } from '@sendwell/core/queues/admit';
import { prepared, type Sql } from '../sql.ts';
import { type Claimant, claimColumns, TAKE } from './claim-sql.ts';

const BATCH = 500;

const takeOver = (name: string, rows: string) =>
  prepared(
    name,
    `WITH found AS MATERIALIZED (
      SELECT ctid AS location, claimed_by, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS bytes FROM (
        SELECT ctid, claimed_by, octet_length(payload) AS bytes FROM delivery WHERE ${rows} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED
      ) AS locked
    )
    UPDATE delivery d SET ${TAKE} FROM found WHERE d.ctid = found.location AND found.bytes <= ${PULL_BYTES}
    RETURNING found.claimed_by AS taken_from, ${claimColumns()}`,
  );

const TAKE_EXPIRED = takeOver(
  'take-expired',
  `status < 'delivering' AND expires_at <= statement_timestamp() ORDER BY expires_at`,
);

export const takeExpired = (sql: Sql, claimant: Claimant) =>
  sql.query<Claim>(TAKE_EXPIRED, [claimant.deliverer, claimant.token]);

const TAKE_ABANDONED = takeOver(
  'take-abandoned',
  `status = 'delivering' AND CASE WHEN claimed_by = $1 THEN claim_token < $2 AND claim_token <> ALL ($3::bigint[])
    ELSE $4::int IS NOT NULL AND updated_at < statement_timestamp() - $4 * interval '1 ms' AND claimed_by <> ALL (ARRAY(
      SELECT id FROM deliverer WHERE heartbeat_at > statement_timestamp() - $4 * interval '1 ms'))
    END`,
);

export interface Abandonment {
  /** This deliverer's claims under any other token were committed without its hearing of it. */
  tokensInHand: number[];
  /** Others' claims are taken when their heartbeat is this old. Without it they are left alone. */
  silentForMs: number | undefined;
}

export const takeAbandoned = (sql: Sql, claimant: Claimant, { tokensInHand, silentForMs }: Abandonment) =>
  sql.query<Claim & { taken_from: string }>(TAKE_ABANDONED, [
    claimant.deliverer,
    claimant.token,
    tokensInHand,
    silentForMs,
  ]);
