import { fromMs, prepared, type Sql } from '../sql.ts';

/** The latest response that a deliverer had from a destination, and its latest attempt that got none. */
export interface Sighting {
  project_id: string;
  origin: string;
  response_status?: number;
  response_at?: number;
  error?: string;
  error_at?: number;
}

const KEEP_DAYS = 7;
const PRUNE_BATCH = 500;

const latest = (column: string, at: string) => `
  ${column} = CASE WHEN excluded.${at} >= coalesce(d.${at}, '-infinity') THEN excluded.${column} ELSE d.${column} END,
  ${at} = greatest(d.${at}, excluded.${at})`;

// In key order, so that two deliverers wait for each other and do not deadlock.
const SAVE = prepared(
  'save-sightings',
  `INSERT INTO destination AS d (project_id, origin, response_status, response_at, error, error_at)
  SELECT project_id, origin, response_status, ${fromMs('response_at')}, error, ${fromMs('error_at')}
  FROM json_to_recordset($1) AS s(project_id text, origin text, response_status int, response_at float8, error text, error_at float8)
  ORDER BY project_id, origin
  ON CONFLICT (project_id, origin) DO UPDATE SET
    ${latest('response_status', 'response_at')}, ${latest('error', 'error_at')}, seen_on = excluded.seen_on`,
);

const PRUNE = prepared(
  'prune-sightings',
  `DELETE FROM destination WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM destination WHERE seen_on < CURRENT_DATE - ${KEEP_DAYS} LIMIT ${PRUNE_BATCH} FOR UPDATE SKIP LOCKED))`,
);

export async function saveSightings(sql: Sql, sightings: Sighting[]): Promise<void> {
  await sql.query(SAVE, [JSON.stringify(sightings)]);
}

export async function pruneSightings(sql: Sql): Promise<void> {
  await sql.query(PRUNE);
}
