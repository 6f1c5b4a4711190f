import type { Cursor, LaneId } from '@sendwell/core/delivery/wakeups';
import { fromMs, prepared, type Sql } from '../sql.ts';
import { RECORD_OF_WORK } from './claim-sql.ts';
import { dueMs } from './work-sql.ts';

const ROWS_PER_LANE = 200;

const PROBE_CANDIDATES = prepared(
  'probe-candidates',
  `SELECT w.priority, ${dueMs('w.due_at')} AS due_at, w.id, r.url FROM (
    SELECT * FROM work WHERE status = 'queued' AND project_id = $1 AND queue = $2 AND origin = $3
      AND -priority = -$4::int AND due_at >= ${fromMs('$5')}
    ORDER BY project_id DESC, queue DESC, origin DESC, -priority DESC, due_at DESC, id DESC LIMIT ${ROWS_PER_LANE}
  ) AS w, ${RECORD_OF_WORK} WHERE w.attempts_made = 0`,
);

/** The newest rows of a lane that have the cursor's priority, are not before it and were never tried. Newest first. */
export const probeCandidates = (sql: Sql, { project_id, queue, origin }: LaneId, from: Cursor) =>
  sql.query<Cursor & { url: string }>(PROBE_CANDIDATES, [project_id, queue, origin, from.priority, from.due_at]);
