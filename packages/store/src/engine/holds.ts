import { prepared, type Sql, toMs } from '../sql.ts';

export interface Hold {
  project_id: string;
  origin: string;
  held_since: number;
}

/** With an error, the destination is held or stays held. Without, it has answered. */
export interface HoldChange {
  project_id: string;
  origin: string;
  error?: string;
  /** A failed probe of a shared hold. It must not bring back one that another deliverer has ended meanwhile. */
  renews: boolean;
}

const MAX_HOLDS = 10_000;

const CHANGE_HOLDS = prepared(
  'change-holds',
  `WITH change AS (SELECT * FROM json_to_recordset($1) AS c(project_id text, origin text, error text, renews boolean)),
  released AS (
    DELETE FROM hold USING change c WHERE c.error IS NULL AND hold.project_id = c.project_id AND hold.origin = c.origin
  )
  INSERT INTO hold (project_id, origin, error) SELECT project_id, origin, error FROM change c
  WHERE error IS NOT NULL
    AND (NOT renews OR EXISTS (SELECT FROM hold WHERE (project_id, origin) = (c.project_id, c.origin) FOR KEY SHARE))
  ORDER BY 1, 2
  ON CONFLICT (project_id, origin) DO UPDATE SET error = excluded.error, probed_at = now()`,
);

// A hold that nobody has probed for longer than any attempt can last has no work behind it.
const READ_HOLDS = prepared(
  'read-holds',
  `WITH lapsed AS (DELETE FROM hold WHERE probed_at < now() - interval '20 minutes')
  SELECT project_id, origin, ${toMs('held_since')} AS held_since FROM hold LIMIT ${MAX_HOLDS}`,
);

/** Writes this deliverer's news and reads everyone's. */
export async function syncHolds(sql: Sql, changes: HoldChange[]): Promise<Hold[]> {
  if (changes.length > 0) await sql.query(CHANGE_HOLDS, [JSON.stringify(changes)]);
  return sql.query<Hold>(READ_HOLDS);
}
