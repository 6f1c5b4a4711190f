import { conflict, notFound } from '@sendwell/core/errors';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import { abortIfAny } from '../db/optimistic.ts';
import { fromMs, type Query, type Sql } from '../db/sql.ts';

const PROBLEM = `
  SELECT schedule.id IS NULL AS is_gone FROM (SELECT) AS one LEFT JOIN schedule ON id = $1
  WHERE schedule.id IS NULL OR (overlap = 'skip' AND (SELECT true FROM work WHERE schedule_id = $1 LIMIT 1))`;

// It waits for a run that is being fired.
const NOTE_RUN = `
  UPDATE schedule SET last_run_at = greatest(${fromMs('$2')}, last_run_at), last_run_outcome = 'enqueued' WHERE id = $1`;

/** The `check` of an extra run, which also notes that run. The next planned run stays where it is. */
export async function checkTrigger(sql: Sql, { id }: ScheduleHead, at: number): Promise<Query[]> {
  const [problem] = await sql.query<{ is_gone: boolean }>(PROBLEM, [id]);
  if (problem?.is_gone) throw notFound('schedule');
  if (problem) throw conflict('An earlier run has not finished, and this schedule skips on overlap');
  return [
    [NOTE_RUN, [id, at]],
    [abortIfAny(PROBLEM), [id]],
  ];
}
