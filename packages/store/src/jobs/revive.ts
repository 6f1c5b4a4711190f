import { conflict } from '@sendwell/core/errors';
import { lockDedupeKeys } from '../deliveries/refresh.ts';
import { violates } from '../errors.ts';
import type { Sql } from '../sql.ts';
import { JOB_COLUMNS, type JobRow } from './read.ts';

// A job that is asked for again may have children again, even if its chain was cancelled.
// The status is compared as text to keep the planner on the primary key, and off the indexes of finished rows.
const REVIVE = `
  UPDATE delivery SET
    status = 'queued', due_at = statement_timestamp(), first_due_at = statement_timestamp(), attempts_made = 0, crashes = 0,
    end_reason = NULL, end_message = NULL, finished_at = NULL, details = details - 'chain_cancelled',
    updated_at = statement_timestamp()
  WHERE project_id = $1 AND kind = 'job' AND id = $2 AND status::text IN ('failed', 'cancelled')
  RETURNING ${JOB_COLUMNS}`;

/** Makes a dead or cancelled job due now, with a fresh budget. Undefined if it is neither. Call it in a transaction. */
export async function reviveIfEnded(sql: Sql, projectId: string, id: string): Promise<JobRow | undefined> {
  await lockDedupeKeys(sql, projectId);
  try {
    return (await sql.query<JobRow>(REVIVE, [projectId, id]))[0];
  } catch (error) {
    throw violates(error, 'delivery_live_dedupe') ? conflict("A live job holds this job's dedupe_key") : error;
  }
}
