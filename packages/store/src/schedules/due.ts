import { MIB } from '@sendwell/core/bytes';
import type { Schedule } from '@sendwell/core/schedules/model';
import { fromMs, type Sql, toMs } from '../db/sql.ts';

export const BYTES_PER_BATCH = 8 * MIB;

export interface DueSchedule extends Schedule {
  next_run_at: Date;
  project_is_live: boolean;
  /** The database's time when the row was found due. */
  now: number;
}

export const KEY_ID = `encode(substring(template FROM 2 FOR 4), 'hex')`;

// A row under a key that this process lacks is left for one that has it. Large templates shorten the batch.
// Nothing here is prepared: a plan made while the table was small would go on reading all of it as it grows.
const LOCK_DUE = `WITH due AS (
    SELECT * FROM schedule
    WHERE next_run_at <= statement_timestamp() AND id <> ALL ($2)
      AND ${KEY_ID} = ANY ($3)
    ORDER BY next_run_at LIMIT $1 FOR UPDATE SKIP LOCKED
  )
  SELECT *, floor(${toMs('statement_timestamp()')}) AS now,
    coalesce((SELECT deleted_at IS NULL FROM project WHERE project.id = project_id), false) AS project_is_live
  FROM (
    SELECT *, sum(octet_length(template)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(template) AS bytes_ahead FROM due
  ) AS weighed
  WHERE bytes_ahead < ${BYTES_PER_BATCH}`;

/** The longest due first. Deliverers that ask together get different rows. */
export const lockDueSchedules = (sql: Sql, limit: number, except: string[], keyIds: string[]) =>
  sql.query<DueSchedule>(LOCK_DUE, [limit, except, keyIds]);

const UPCOMING = `SELECT timing, anchor_at FROM schedule WHERE next_run_at <= ${fromMs('$1')} ORDER BY next_run_at LIMIT $2`;

export const upcomingTimings = (sql: Sql, until: number, limit: number) =>
  sql.query<Pick<Schedule, 'timing' | 'anchor_at'>>(UPCOMING, [until, limit]);
