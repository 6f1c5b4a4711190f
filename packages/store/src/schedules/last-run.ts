import type { Status } from '@sendwell/core/delivery/model';
import type { Sql } from '../db/sql.ts';

// A run that was made while the clock was ahead is not the newest.
const LAST_RUNS = `
  SELECT wanted AS id, (SELECT status FROM state_of($1, run.id, run.partition)) AS status
  FROM unnest($2::text[]) AS wanted, LATERAL (
    SELECT id, partition FROM record WHERE project_id = $1 AND schedule_id = wanted AND created_at < now() + interval '1 minute'
    ORDER BY created_at DESC LIMIT 1
  ) AS run`;

/** By schedule, the status of the newest delivery that it made. One that has none on record is left out. */
export async function lastRunStatuses(sql: Sql, projectId: string, ids: string[]): Promise<Map<string, Status>> {
  const rows = await sql.query<{ id: string; status: Status }>(LAST_RUNS, [projectId, ids]);
  return new Map(rows.map(({ id, status }) => [id, status]));
}
