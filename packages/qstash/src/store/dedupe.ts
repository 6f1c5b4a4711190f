import { prepared, type Sql } from '@sendwell/store/db/sql';
import { DEDUPE_WINDOW_MS } from '../protocol/deliveries.ts';

const IS_LIVE = 'held.expires_at > statement_timestamp()';

// Each call clears away more expired keys than it adds, so the table needs no upkeep of its own.
const CLAIM = prepared(
  'claim-qstash-dedupe',
  `WITH pruned AS (
    DELETE FROM qstash_dedupe WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM qstash_dedupe WHERE expires_at < statement_timestamp() AND key <> ALL ($2)
      ORDER BY expires_at LIMIT 4 * cardinality($2::text[]) FOR UPDATE SKIP LOCKED))
  )
  INSERT INTO qstash_dedupe AS held (project_id, key, message_id, expires_at)
  SELECT DISTINCT ON (key) $1, key, message_id, statement_timestamp() + interval '${DEDUPE_WINDOW_MS} ms'
  FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS wanted(key, message_id, position) ORDER BY key, position
  ON CONFLICT (project_id, key) DO UPDATE SET
    message_id = CASE WHEN ${IS_LIVE} THEN held.message_id ELSE excluded.message_id END,
    expires_at = CASE WHEN ${IS_LIVE} THEN held.expires_at ELSE excluded.expires_at END
  RETURNING key, message_id`,
);

/** Gives the message that holds each key: an earlier one, or else the first that asks. Call it with the insert. */
export async function claimDedupeKeys(sql: Sql, projectId: string, claims: { key: string; id: string }[]) {
  const values = [projectId, claims.map((claim) => claim.key), claims.map((claim) => claim.id)];
  const rows = await sql.query<{ key: string; message_id: string }>(CLAIM, values);
  return new Map(rows.map((row) => [row.key, row.message_id]));
}
