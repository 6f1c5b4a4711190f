// A wait that seems to begin in the future was set before the clock went back, and would last that much longer. It
// starts again from now, so it is never cut short. A time that a caller gave, or was told, stays as it is.
import type { Timer } from '@sendwell/core/delivery/wakeups';
import { fromMs, type Sql } from '../db/sql.ts';
import { dueMs, NOW } from './work-sql.ts';

const ROWS_PER_STEP = 5000;
const FUTURE = `statement_timestamp() + interval '1 s'`;

const RESTART = `
  WITH paused AS (
    UPDATE lane_pause SET until = until - (since - ${NOW}), since = ${NOW}
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM lane_pause WHERE since > ${FUTURE} FOR UPDATE SKIP LOCKED))
  )
  UPDATE work SET due_at = due_at - (updated_at - ${NOW}), updated_at = ${NOW} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM work w
    WHERE status = 'scheduled' AND (attempts_made > 0 OR response_status IS NOT NULL OR due_at < ${fromMs('$1')})
      AND updated_at > ${FUTURE} AND due_at <> first_due_at
      AND due_at IS DISTINCT FROM (SELECT scheduled_at::timestamptz(3) FROM record WHERE id = w.id AND partition = w.partition)
    LIMIT ${ROWS_PER_STEP} FOR UPDATE SKIP LOCKED))
  RETURNING id, ${dueMs('due_at')} AS due_at`;

/**
 * Restarts the pauses of lanes, and one step of the retries. Work that was handed back with no attempt is in no index of
 * its own, so it is looked for among all that is due before `dueBefore`.
 */
export const restartWaits = (sql: Sql, dueBefore: number) => sql.query<Timer>(RESTART, [dueBefore]);
