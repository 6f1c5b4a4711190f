import type { Sql } from '@sendwell/store/db/sql';
import { IS_UNFINISHED } from '@sendwell/store/engine/work-sql';
import type { Claims } from '../protocol/model.ts';

const CLAIMED = `
  SELECT id, claim_token FROM unnest($2::text[]) AS id, LATERAL (
    SELECT claim_token FROM work WHERE ${IS_UNFINISHED} AND project_id = $1 AND work.id = id.id LIMIT 1
  ) AS found WHERE claim_token IS NOT NULL`;

/** The attempts that are being made at these deliveries. */
export async function readClaims(sql: Sql, projectId: string, deliveries: string[]): Promise<Claims> {
  const rows = await sql.query<{ id: string; claim_token: number }>(CLAIMED, [projectId, deliveries]);
  return Object.fromEntries(rows.map((row) => [row.id, row.claim_token]));
}

/** A later attempt has another token, so once this is false it stays so. */
export async function isUnderWay(sql: Sql, projectId: string, claims: Claims): Promise<boolean> {
  const now = await readClaims(sql, projectId, Object.keys(claims));
  return Object.entries(now).some(([id, token]) => claims[id] === token);
}
