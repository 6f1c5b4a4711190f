import { replannedRun, type ScheduleHead } from '@sendwell/core/schedules/model';
import { ZONE_RULES } from '@sendwell/core/schedules/time-zone';
import { fromMs } from '../db/sql.ts';
import type { ScheduleTools } from './tools.ts';

const SCHEDULES_PER_BATCH = 500;

const LOCK_OUTDATED = `SELECT id, timing, anchor_at, next_run_at, last_run_at, updated_at FROM schedule
  WHERE zone_rules < $1 ORDER BY zone_rules LIMIT ${SCHEDULES_PER_BATCH} FOR UPDATE SKIP LOCKED`;

const REPLAN = `UPDATE schedule SET next_run_at = ${fromMs('plan.next')}, zone_rules = $3
  FROM unnest($1::text[], $2::float8[]) AS plan(id, next) WHERE schedule.id = plan.id AND schedule.id = ANY ($1)`;

/** Moves next runs that were planned under older time zone rules. Does one batch, and says whether more may be left. */
export const replanSchedules = ({ store, calendar }: ScheduleTools) =>
  store.db.transaction(async (sql) => {
    const outdated = await sql.query<ScheduleHead>(LOCK_OUTDATED, [ZONE_RULES]);
    if (outdated.length === 0) return false;
    const runs = outdated.map((schedule) => replannedRun(calendar, schedule));
    await sql.query(REPLAN, [outdated.map(({ id }) => id), runs, ZONE_RULES]);
    return outdated.length === SCHEDULES_PER_BATCH;
  });
