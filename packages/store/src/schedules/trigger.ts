import { conflict, notFound } from '@sendwell/core/errors';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import type { Sql } from '../db/sql.ts';
import { advanceSchedules } from './advance.ts';
import { lockSchedule } from './find.ts';
import { busySchedules } from './overlap.ts';

/** Notes an extra run, in the transaction that stores it. The next planned run stays where it is. */
export async function recordTrigger(sql: Sql, { id, project_id, api }: ScheduleHead, at: number): Promise<void> {
  const schedule = await lockSchedule(sql, { project_id, api }, { id });
  if (!schedule) throw notFound('schedule');
  if ((await busySchedules(sql, [schedule])).size > 0) {
    throw conflict('An earlier run has not finished, and this schedule skips on overlap');
  }
  await advanceSchedules(
    sql,
    [{ id, next: schedule.next_run_at?.getTime() ?? null, ran: at, outcome: 'enqueued' }],
    at,
  );
}
