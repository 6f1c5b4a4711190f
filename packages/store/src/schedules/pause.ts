import { firstRun, type Schedule, type ScheduleScope } from '@sendwell/core/schedules/model';
import { ZONE_RULES } from '@sendwell/core/schedules/time-zone';
import { lockSchedule, type ScheduleRef } from './find.ts';
import type { ScheduleTools } from './tools.ts';

/** A paused schedule has no next run, so paused time leaves nothing to catch up. Pausing or resuming twice changes nothing. */
export function setSchedulePaused(
  { store, calendar }: ScheduleTools,
  scope: ScheduleScope,
  ref: ScheduleRef,
  paused: boolean,
): Promise<Schedule | undefined> {
  return store.db.transaction(async (sql) => {
    const schedule = await lockSchedule(sql, scope, ref);
    if (!schedule || paused === (schedule.next_run_at === null)) return schedule;
    const now = store.clock.now();
    const change = { next_run_at: paused ? null : firstRun(calendar, schedule, now), updated_at: new Date(now) };
    await sql.query(
      `UPDATE schedule SET next_run_at = $2, updated_at = $3, planned_at = greatest(planned_at, $3), zone_rules = least(zone_rules, $4)
       WHERE id = $1`,
      [schedule.id, change.next_run_at, change.updated_at, ZONE_RULES],
    );
    return { ...schedule, ...change };
  });
}
