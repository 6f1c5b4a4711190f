import type { Cursor, LaneId } from '@sendwell/core/delivery/wakeups';
import { fromMs, prepared, type Sql } from '../db/sql.ts';
import { laneRequests, RECORD_OF_WORK } from './claim-sql.ts';
import { dueMs } from './work-sql.ts';

const ROWS_PER_LANE = 200;
const ROWS_PER_READ = 4000;

const PROBE_CANDIDATES = prepared(
  'probe-candidates',
  `SELECT lane.number, w.priority, ${dueMs('w.due_at')} AS due_at, w.id, r.url FROM ${laneRequests('$1')}, LATERAL (
    SELECT * FROM work WHERE status = 'queued' AND project_id = lane.project_id AND queue = lane.queue AND origin = lane.origin
      AND -priority = -lane.priority AND due_at >= ${fromMs('lane.due_at')}
    ORDER BY project_id DESC, queue DESC, origin DESC, -priority DESC, due_at DESC, id DESC LIMIT $2
  ) AS w, ${RECORD_OF_WORK} WHERE w.attempts_made = 0`,
);

type Candidate = Cursor & { url: string };

/** For each lane, its newest rows that have the cursor's priority, are not before it and were never tried. Newest first. */
export async function probeCandidates(sql: Sql, lanes: (LaneId & Cursor)[]): Promise<Candidate[][]> {
  const limit = Math.min(ROWS_PER_LANE, Math.ceil(ROWS_PER_READ / lanes.length));
  const rows = await sql.query<Candidate & { number: number }>(PROBE_CANDIDATES, [JSON.stringify(lanes), limit]);
  const candidates = lanes.map((): Candidate[] => []);
  for (const row of rows) candidates[row.number - 1]!.push(row);
  return candidates;
}
